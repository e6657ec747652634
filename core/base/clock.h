/* clock.h: which clock stamps calls, and how fast it runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ptick_clock_source {
    PTICK_CLOCK_MONOTONIC, /* CLOCK_MONOTONIC; a tick is a nanosecond */
    PTICK_CLOCK_TSC,       /* x86-64's time stamp counter */
    PTICK_CLOCK_CNTVCT,    /* AArch64's virtual counter */
    PTICK_CLOCK_SOURCES
};

/* One moment on two clocks. Two of them give a rate without sleeping. */
struct ptick_moment {
    uint64_t ticks, ns;
    uint64_t error_ticks; /* how far apart the two readings can have been */
};

/* "monotonic", "tsc" or "cntvct". */
const char *ptick_clock_name(enum ptick_clock_source source);

/* The cycle counter if the CPU says that its rate is fixed and the kernel has not found otherwise;
 * else the monotonic clock. */
enum ptick_clock_source ptick_clock_best(void);

/* These ask the kernel directly, so neither hooks nor other preloads come between. */
uint64_t ptick_clock_monotonic_ns(void);
uint64_t ptick_clock_realtime_ns(void);

struct ptick_moment ptick_clock_now(enum ptick_clock_source source);

/* Ticks a second, as measured between `since` and now: the rate to convert stamps with. It stays
 * right across a suspend or a change of time namespace. The first call may take 0.1 ms, unless
 * ptick_clock_learn came before. No floating point is used. */
uint64_t ptick_clock_rate(enum ptick_clock_source source, struct ptick_moment since);

/* Measure the rate that ptick_clock_rate checks against, from a moment just past until now. If that
 * is under 0.1 ms, wait for the rest. */
void ptick_clock_learn(enum ptick_clock_source source, struct ptick_moment since);

/* The usual rise between two readings that differ, in ticks; 0 if the clock stands still. */
uint64_t ptick_clock_step(uint64_t (*read_ticks)(void));

/* Ticks a second between two moments, unchecked: for judging the clock itself. */
static inline double ptick_clock_hz(enum ptick_clock_source source, struct ptick_moment from,
                                    struct ptick_moment to) {
    if (source == PTICK_CLOCK_MONOTONIC || to.ns <= from.ns || to.ticks <= from.ticks)
        return 1e9;
    return 1e9 * (double)(to.ticks - from.ticks) / (double)(to.ns - from.ns);
}

/* Whether two rates are as near as two measurements of one clock's rate. */
static inline bool ptick_rates_agree(double hz, double other_hz) {
    return hz <= other_hz * 1.002 && other_hz <= hz * 1.002;
}
