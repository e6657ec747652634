/* The pools of stubs and thunks. They are assembled into the library, so they have unwind tables
 * that every unwinder finds, and work where the system forbids making code. */
#include "preload/arch/aarch64/assembly.h"
#include "preload/arch/aarch64/unwinders.h"
#include "preload/arch/offsets.h"

#define LIT DW_OP_LIT
#define SP DW_OP_BREG(PTICK_DWARF_SP), 0
#define HERE PC_OR(LINK_REGISTER)
#define AT_TWIN LIT(8), DW_OP_and

/* A stub belongs to one return address for good. It is entered with x30 pointing at it, and the
 * target in x17:
 *
 *      0  blr x17
 *      4  b ptick_leave
 *      8  the distance to the slot with the real return address
 *     12  udf                the twin
 *
 * Let S be the caller's sp. While the target runs, the stub's frame is empty, so its CFA would be S
 * like the target's. But libgcc tells frames apart by CFA and would abort in a throw, while nongnu
 * libunwind takes the CFA for the caller's sp whatever the table says. So the stub unwinds in two
 * steps, by way of a twin address that never runs:
 *
 *     offset   CFA                       caller's pc
 *     0, 4     sp + 2                    the twin
 *     12       sp + 4 - 3 * (sp & 2)     the slot's contents
 *
 * and the caller's sp is always CFA & ~7. The target may have signed x30, so only the 48 bits of an
 * address are taken from it. */
    .section .text.pools, "ax", %progbits
    .p2align 4
    .cfi_startproc
    .cfi_escape DW_CFA_def_cfa_expression, PC_OR_SIZE + 16
    .cfi_escape HERE, AT_TWIN, LIT(3), DW_OP_shr
    .cfi_escape LIT(2), SP, LIT(2), DW_OP_and, LIT(3), DW_OP_mul, DW_OP_minus, DW_OP_mul
    .cfi_escape DW_OP_BREG(PTICK_DWARF_SP), 2, DW_OP_plus

    .cfi_escape DW_CFA_val_expression, PTICK_DWARF_SP, 3, DW_OP_const1s, 0xf8, DW_OP_and

    .cfi_escape DW_CFA_val_expression, LINK_REGISTER, PC_OR_SIZE + 22
    .cfi_escape HERE, LIT(64 - PTICK_ADDRESS_BITS), DW_OP_shl
    .cfi_escape LIT(64 - PTICK_ADDRESS_BITS), DW_OP_shr
    .cfi_escape DW_OP_dup, AT_TWIN, DW_OP_bra, 5, 0
    .cfi_escape LIT(12), DW_OP_or, DW_OP_skip, 7, 0
    .cfi_escape LIT(4), DW_OP_minus, DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus, DW_OP_deref

    .fill 4, 4, 0 /* unwinders may look up the byte before an address */
    .globl ptick_stubs
    .hidden ptick_stubs
    .type ptick_stubs, %function
ptick_stubs:
    .set index, 0
    .rept PTICK_STUBS
    blr x17
    b ptick_leave
    .long ptick_stub_returns + 8 * index - .
    .long 0
    .set index, index + 1
    .endr
    .cfi_endproc
    .size ptick_stubs, . - ptick_stubs

/* Enter a hook. x17 is free, as a PLT entry has just jumped through it. */
.macro THUNK hooks, index
    ADDRESS x17, (\hooks + HOOK_SIZE * \index)
    b ptick_enter
.endm

FUNCTION ptick_import_thunks
    .set index, 0
    .rept PTICK_IMPORT_HOOKS
    THUNK ptick_import_hooks, index
    .set index, index + 1
    .endr
END ptick_import_thunks

/* Functions that look at their caller cannot be wrapped in C. See loader_calls.c. */
.macro LOADER_CALL name, index
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    ADDRESS x17, (ptick_loader_hooks + HOOK_SIZE * \index)
    b ptick_enter_unset
END \name
.endm

    .text
    LOADER_CALL dlopen, 0
    LOADER_CALL dlmopen, 1
    LOADER_CALL dlsym, 2
    LOADER_CALL dlvsym, 3
