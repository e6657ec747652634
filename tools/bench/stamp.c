#include "tools/bench/stamp.h"

#include <pthread.h>
#include <ptick/bench.h>
#include <stdlib.h>
#include <string.h>

enum { CALIBRATION_NS = 5000000 };

enum ptick_clock_source ptick_stamp_source;

static struct ptick_moment loaded;
static pthread_once_t calibrated = PTHREAD_ONCE_INIT;
static double hz;
static uint64_t step;

__attribute__((constructor)) static void choose_clock(void) {
    const char *wanted = getenv("PTICK_CLOCK");
    bool monotonic = wanted && strcmp(wanted, "monotonic") == 0;
    ptick_stamp_source = monotonic ? PTICK_CLOCK_MONOTONIC : ptick_clock_best();
    loaded = ptick_clock_now(ptick_stamp_source);
}

static void calibrate(void) {
    step = ptick_clock_step(ptick_bench_stamp);
    struct ptick_moment now;
    do
        now = ptick_clock_now(ptick_stamp_source);
    while (now.ns - loaded.ns < CALIBRATION_NS);
    hz = (double)ptick_clock_rate(ptick_stamp_source, loaded);
}

uint64_t ptick_stamp_step(void) {
    pthread_once(&calibrated, calibrate);
    return step;
}

double ptick_bench_hz(void) {
    pthread_once(&calibrated, calibrate);
    return hz;
}

double ptick_bench_ns(double ticks) {
    return ticks * 1e9 / ptick_bench_hz();
}

uint64_t ptick_bench_stamp(void) {
    return ptick_stamp();
}

uint64_t ptick_bench_stamp_fenced(void) {
    return ptick_stamp_fenced();
}

uint64_t ptick_bench_stamp_cost(void) {
    uint64_t first = ptick_stamp(), second = ptick_stamp();
    return second > first ? second - first : 0;
}

double ptick_bench_warm_up(uint64_t rounds) {
    uint64_t total = 0;
    for (uint64_t i = 0; i < rounds; i++)
        total += ptick_bench_stamp_cost();
    return rounds ? (double)total / (double)rounds : 0;
}
