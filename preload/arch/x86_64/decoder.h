/* decoder.h: Zydis, loaded only when code is to be read, and out of the program's sight. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

/* False for bytes that are no instruction, or without ptick_decoder_load. */
bool ptick_decode(const uint8_t *code, size_t size, ZydisDecodedInstruction *instruction);

/* Where in the instruction its 32-bit displacement from rip is, or 0 if it has none. */
size_t ptick_rip_displacement(const ZydisDecodedInstruction *instruction);
