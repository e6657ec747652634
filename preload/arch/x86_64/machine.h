/* machine.h: x86-64's constants. Assembly includes this too. */
#pragma once

#define PTICK_STUBS 131072
#define PTICK_STUB_SIZE 16
#define PTICK_STUB_RETURN 4 /* where in a stub the target returns to */
#define PTICK_IMPORT_HOOKS 32768
#define PTICK_THUNK_SIZE 16

/* A function's return address is the word at its first stack pointer. */
#define PTICK_RETURN_ON_STACK 1

/* A return address has no signature in its upper bits. */
#define PTICK_SIGNS_RETURNS 0
#define PTICK_ADDRESS_BITS 56

/* In C: the stack pointer that this function was entered with. */
#define PTICK_OWN_SP() ((uintptr_t)__builtin_dwarf_cfa() - sizeof(void *))

#define PTICK_DWARF_REGISTERS 17
#define PTICK_DWARF_FP 6
#define PTICK_DWARF_SP 7
#define PTICK_DWARF_PC 16
#define PTICK_ENTRY_CFA_OFFSET 8 /* from the stack pointer, at a function's first instruction */

#define PTICK_ELF_MACHINE EM_X86_64
#define PTICK_AUDIT_ARCH AUDIT_ARCH_X86_64
#define PTICK_RELOC_JUMP_SLOT R_X86_64_JUMP_SLOT
#define PTICK_RELOC_GLOB_DAT R_X86_64_GLOB_DAT
#define PTICK_RELOC_RELATIVE R_X86_64_RELATIVE
#define PTICK_RELOC_IRELATIVE R_X86_64_IRELATIVE

#define PTICK_PAGE_MAX 4096 /* the largest page size that the CPU may be running with */
#define PTICK_VDSO_CLOCK "__vdso_clock_gettime"
#define PTICK_LIBUNWIND "libunwind-x86_64.so.8"

/* Entry hooks: see pad.c. */
#define PTICK_HOP_REACH 128 /* how far a short jump goes */
#define PTICK_HOP_SIZE 7    /* with the jump over it */
#define PTICK_PAD_SIZE 128
#define PTICK_PAD_REACH 0x7ff00000 /* how far a pad may be from any of its object's code */
