/* stamp.h: the benchmark library's clock. */
#pragma once

#include <time.h>

#include "core/base/clock.h"
#include "core/base/cpu.h"

/* Chosen when the library is loaded. */
extern enum ptick_clock_source ptick_stamp_source __attribute__((visibility("hidden")));

static inline uint64_t ptick_stamp_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t ptick_stamp(void) {
    if (ptick_stamp_source == PTICK_CLOCK_MONOTONIC)
        return ptick_stamp_clock_ns(CLOCK_MONOTONIC);
    return ptick_cpu_ticks();
}

static inline uint64_t ptick_stamp_fenced(void) {
    ptick_cpu_fence();
    uint64_t ticks = ptick_stamp();
    ptick_cpu_fence();
    return ticks;
}

/* Never negative, even if the thread has moved to a CPU whose counter lags. */
static inline uint64_t ptick_stamp_since(uint64_t start) {
    uint64_t now = ptick_stamp_fenced();
    return now > start ? now - start : 0;
}

/* The usual rise between two stamps, in ticks. */
uint64_t ptick_stamp_step(void);
