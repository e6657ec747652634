/* void call_with(void (*function)(void), uint64_t registers[96]): x0 to x28 are at 0, and q0 to
 * q31 at 32. All but x17 go into the function, and all come back. */
#define GENERAL 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, KEPT
#define KEPT 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
#define VECTORS 0, GENERAL, 17, 29, 30, 31

.macro MOVE move, base
    .irp number, VECTORS
    \move q\number, [\base, #256 + 16 * \number]
    .endr
    .irp number, 0, GENERAL
    \move x\number, [\base, #8 * \number]
    .endr
.endm

.macro MOVE_KEPT move
    .irp number, KEPT, 29, 30
    \move x\number, [sp, #8 * \number]
    .endr
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    \move d\number, [sp, #8 * \number]
    .endr
.endm

    .globl call_with
call_with:
    sub sp, sp, #256
    MOVE_KEPT str
    str x1, [sp]
    mov x17, x0
    mov x30, x1
    MOVE ldr, x30
    cmp x2, x3
    adr x29, 1f
    blr x17
1:  ldr x30, [sp]
    MOVE str, x30
    MOVE_KEPT ldr
    add sp, sp, #256
    ret

    .section .note.GNU-stack, "", %progbits
