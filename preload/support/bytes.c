/* The library's own memcpy and its kin, which the version script keeps private.
 *
 * Compilers call these by themselves. libc's may be hooked, and use the vector registers that hold
 * the arguments of the call that we have interrupted. */
#include "preload/support/bytes.h"

#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) word;

/* Keeps the optimiser from turning a loop back into a call of the function that it is in. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

void *memcpy(void *restrict to, const void *restrict from, size_t size) {
    char *next = to;
    const char *source = from;
    for (; size >= 8; size -= 8, next += 8, source += 8) {
        OPAQUE(next);
        *(word *)next = *(const word *)source;
    }
    for (; size; size--) {
        OPAQUE(next);
        *next++ = *source++;
    }
    return to;
}

void *memset(void *to, int byte, size_t size) {
    char *next = to;
    for (; size >= 8; size -= 8, next += 8) {
        OPAQUE(next);
        *(word *)next = (unsigned char)byte * (UINT64_MAX / 255);
    }
    for (; size; size--) {
        OPAQUE(next);
        *next++ = (char)byte;
    }
    return to;
}

size_t ptick_length(const char *text) {
    const char *end = text;
    for (; *end; end++)
        OPAQUE(end);
    return (size_t)(end - text);
}

bool ptick_equal(const char *a, const char *b) {
    if (!a || !b)
        return a == b;
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}
