/* instruction.h: the little that ptick needs to know of an A64 instruction. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { INSTRUCTION_SIZE = 4, X17 = 17, X30 = 30, XZR = 31 };

static inline uint32_t instruction_at(const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static inline uint32_t field(uint32_t word, int low, int width) {
    return word >> low & ((1U << width) - 1);
}

static inline int64_t signed_field(uint32_t word, int low, int width) {
    int64_t sign = (int64_t)1 << (width - 1);
    return (field(word, low, width) ^ sign) - sign;
}

static inline uint32_t with_field(uint32_t word, int low, int width, uint64_t value) {
    uint32_t mask = ((1U << width) - 1) << low;
    return (word & ~mask) | ((uint32_t)value << low & mask);
}

/* Where most instructions have their destination, their base or first source, and their second. */
static inline uint32_t register_d(uint32_t word) {
    return field(word, 0, 5);
}

static inline uint32_t register_n(uint32_t word) {
    return field(word, 5, 5);
}

static inline uint32_t register_m(uint32_t word) {
    return field(word, 16, 5);
}

/* b and bl */
static inline bool is_direct_branch(uint32_t word) {
    return (word & 0x7c000000) == 0x14000000;
}

/* br, blr, ret and their authenticating kin */
static inline bool is_indirect_branch(uint32_t word) {
    return (word & 0xfe000000) == 0xd6000000;
}

static inline bool is_call(uint32_t word) {
    return (is_direct_branch(word) && word >> 31) || (is_indirect_branch(word) && word >> 21 & 1);
}

/* The width of the distance, from bit 5, in b.cond, cbz, tbz and their kin; else 0. */
static inline int condition_width(uint32_t word) {
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
        return 19;
    if ((word & 0x7e000000) == 0x74000000) /* compare and branch, of Armv9.6 */
        return 9;
    return (word & 0x7e000000) == 0x36000000 ? 14 : 0;
}

/* Whether it is a branch that names its target, and how many bytes away that is. */
static inline bool branch_distance(uint32_t word, int64_t *distance) {
    int width = condition_width(word);
    if (!width && !is_direct_branch(word))
        return false;
    *distance =
        INSTRUCTION_SIZE * (width ? signed_field(word, 5, width) : signed_field(word, 0, 26));
    return true;
}

static inline bool is_adrp(uint32_t word) {
    return (word & 0x9f000000) == 0x90000000;
}

/* What an adr or an adrp at `address` yields. */
static inline uintptr_t address_formed(uint32_t word, uintptr_t address) {
    uintptr_t distance = (uintptr_t)signed_field(word, 5, 19) << 2 | field(word, 29, 2);
    return is_adrp(word) ? ((address >> 12) + distance) << 12 : address + distance;
}
