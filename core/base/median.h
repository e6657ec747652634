/* median.h: the middle one of a few numbers, for code that may not allocate as sorting does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sorts them. 0 if there are none. */
static inline uint64_t ptick_median(uint64_t *values, size_t count) {
    for (size_t sorted = 1; sorted < count; sorted++) {
        for (size_t i = sorted; i && values[i] < values[i - 1]; i--) {
            uint64_t lower = values[i];
            values[i] = values[i - 1];
            values[i - 1] = lower;
        }
    }
    return count ? values[count / 2] : 0;
}
