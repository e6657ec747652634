/* assembly.h: macros for the assembly files. */
#pragma once
/* clang-format off */

/* None of these files carries a .note.gnu.property. That keeps the library from claiming landing
 * pads, which the stubs lack, and a guarded control stack, which they would break. */
    .section .note.GNU-stack, "", %progbits
    .text

.macro FUNCTION name
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro ADDRESS register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm
