/* unwinders.h: how an unwind rule learns where in a stub or a pad its frame is.
 *
 * LLVM's unwinder keeps the program counter up to date but not x30. libgcc keeps x30, and aborts
 * if asked for the program counter. What tells them apart is that LLVM's compares without sign. */
#pragma once

#include "machine.h"
#include "preload/arch/dwarf.h"

#define LINK_REGISTER 30
#define SIGNAL_RETURN_COLUMN 96 /* where libgcc has the address that a signal interrupted */

/* Push the program counter under LLVM's unwinder, and `column` under all others. */
#define PC_OR(column)                                                                              \
    DW_OP_const1s, 0xff, DW_OP_LIT(0), DW_OP_lt, DW_OP_bra, 6, 0, DW_OP_bregx, PTICK_DWARF_PC, 0,  \
        DW_OP_skip, 3, 0, DW_OP_bregx, column, 0
#define PC_OR_SIZE 16
