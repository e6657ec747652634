/* Finding what refers to an address. Decoding a whole object would take too long, so we search the
 * bytes, and decode only to confirm what would matter. */
#include <string.h>

#include "preload/arch/patch.h"
#include "preload/arch/x86_64/decoder.h"

static int32_t read_int32(const uint8_t *bytes) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

bool ptick_branch_find(const uint8_t *code, size_t size, size_t *offset, size_t end,
                       struct branch *branch) {
    enum { SHORT = 1, NEAR, ESCAPE };
    static const uint8_t kinds[256] = {
        [0x0f] = ESCAPE, [0x70 ... 0x7f] = SHORT, [0xe0 ... 0xe3] = SHORT,
        [0xe8] = NEAR,   [0xe9] = NEAR,           [0xeb] = SHORT,
    };
    for (size_t at = *offset; at < end && at + 2 <= size; at++) {
        int kind = kinds[code[at]];
        if (!kind || (kind == ESCAPE && (code[at + 1] & 0xf0) != 0x80))
            continue;
        size_t next = at + (kind == SHORT ? 2 : kind == NEAR ? 5 : 6);
        if (next > size)
            continue;
        int64_t distance = kind == SHORT ? (int8_t)code[at + 1] : read_int32(code + next - 4);
        *branch = (struct branch){at, (int64_t)next + distance, code[at] == 0xe8};
        *offset = at + 1;
        return true;
    }
    return false;
}

enum verdict ptick_code_refers_to(const uint8_t *code, size_t size, size_t start, size_t offset,
                                  int64_t target) {
    ZydisDecodedInstruction instruction;
    size_t next = start;
    do {
        if (next >= size || !ptick_decode(code + next, size - next, &instruction))
            return VERDICT_UNKNOWN;
        next += instruction.length;
    } while (next <= offset);
    int64_t distance = target - (int64_t)next;
    if (instruction.raw.imm[0].is_relative)
        return instruction.raw.imm[0].value.s == distance ? VERDICT_YES : VERDICT_NO;
    return ptick_rip_displacement(&instruction) && instruction.raw.disp.value == distance
               ? VERDICT_YES
               : VERDICT_NO;
}

static void note_use(uint8_t *operand, uintptr_t low, uintptr_t high, slot_uses *uses) {
    uintptr_t slot = (uintptr_t)operand + 4 + (uintptr_t)(intptr_t)read_int32(operand);
    if ((operand[-1] & 0xc7) != 0x05 || slot < low || slot >= high || slot % 8)
        return;
    bool is_branch = operand[-2] == 0xff && (operand[-1] == 0x15 || operand[-1] == 0x25);
    *PTICK_PUSH(uses) = (struct slot_use){operand, slot, is_branch};
}

/* Within a stretch of code, the third byte of a displacement to the slots can take only a
 * few values, and memchr finds those far quicker than we could look at every byte. */
void ptick_slot_uses_find(uint8_t *code, size_t size, uintptr_t low, uintptr_t high,
                          slot_uses *uses) {
    const size_t stretch = 16384;
    for (size_t first = 2; first + 4 <= size; first += stretch) {
        size_t count = PTICK_MIN(stretch, size - 3 - first);
        intptr_t nearest = (intptr_t)(low - (uintptr_t)(code + first + count + 4)) >> 16;
        intptr_t farthest = (intptr_t)(high - (uintptr_t)(code + first + 4)) >> 16;
        for (intptr_t third = nearest; third <= farthest && third < nearest + 256; third++) {
            uint8_t *end = code + first + 2 + count;
            for (uint8_t *at = end - count; (at = memchr(at, (uint8_t)third, (size_t)(end - at)));
                 at++)
                note_use(at - 2, low, high, uses);
        }
    }
}

void ptick_slot_use_redirect(const struct slot_use *use, const uintptr_t *slot) {
    int32_t distance = (int32_t)((const uint8_t *)slot - (use->operand + 4));
    memcpy(use->operand, &distance, sizeof distance);
}
