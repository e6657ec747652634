/* workload_cost.c: what ptick says of its own cost, against what a program finds. */
#include <math.h>
#include <ptick/ptick.h>
#include <search.h>
#include <time.h>

#include "core/base/median.h"
#include "tools/bench/stamp.h"
#include "tools/doctor/workload.h"

enum { BATCHES = 25, BATCH_CALLS = 2000, CALLS = BATCHES * BATCH_CALLS };

static const char task[] = "50,000 empty calls, hooked against not";

static int never_called(const void *a, const void *b) {
    return a != b;
}

/* Of the batches: the quickest shows the cost itself, and the mean what a busy machine makes of it.
 */
struct cost {
    double least, mean;
};

/* Two library calls that return at once: lfind, which is hooked, and tfind, which is not.
 * They are kept `apart` where ptick's own loop does so: see preload/process/calibrate.c. */
static struct cost empty_call_ns(bool hooked, bool apart) {
    size_t none = 0;
    void *root = NULL;
    struct cost cost = {INFINITY, 0};
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = ptick_workload_now();
        for (int i = 0; i < BATCH_CALLS; i++) {
            (void)(hooked ? lfind(&none, &none, &none, 1, never_called)
                          : tfind(&none, &root, never_called));
            if (apart)
                ptick_cpu_fence();
        }
        double ns = (ptick_workload_now() - start) / BATCH_CALLS;
        cost = (struct cost){fmin(cost.least, ns), cost.mean + ns / BATCHES};
    }
    return cost;
}

static struct cost added_ns(bool apart) {
    struct cost hooked = empty_call_ns(true, apart), plain = empty_call_ns(false, apart);
    return (struct cost){hooked.least - plain.least, hooked.mean - plain.least};
}

/* A busy sibling thread of the CPU can halve its speed between ptick's measurement and ours. */
static struct ptick_answer roughly(struct cost each, double calls) {
    return (struct ptick_answer){each.least * calls, each.least * calls / 2, each.mean * calls * 2};
}

static uint64_t read_clock(void) {
    bool monotonic = ptick_workload_clock == PTICK_CLOCK_MONOTONIC;
    return monotonic ? ptick_stamp_clock_ns(CLOCK_MONOTONIC) : ptick_cpu_ticks();
}

static double usual_step_ns(void) {
    struct ptick_moment start = ptick_clock_now(ptick_workload_clock);
    uint64_t rises[BATCH_CALLS], last = read_clock();
    for (int seen = 0; seen < BATCH_CALLS;) {
        uint64_t now = read_clock();
        if (now > last)
            rises[seen++] = now - last;
        last = now;
    }
    uint64_t step = ptick_median(rises, BATCH_CALLS);
    double hz = ptick_clock_hz(ptick_workload_clock, start, ptick_clock_now(ptick_workload_clock));
    return (double)step * 1e9 / hz;
}

/* An empty call measures as something, but as less than all that timing it adds. */
static void expect_steps(double added) {
    double step = usual_step_ns();
    ptick_workload_expect("resolution_ns", "", "step: the median rise in 2,000 clock reads",
                          (struct ptick_answer){step, step / 2, step * 3});
    ptick_workload_expect("floor_ns", "", "about one clock read",
                          (struct ptick_answer){step, fmin(step, added) / 4, 2 * added});
    ptick_workload_expect("step_ns", "", "about one clock read",
                          (struct ptick_answer){step, step / 2, fmax(step * 3, 2 * added)});
}

static double cpu_ns(void) {
    return 1e9 * (double)clock() / CLOCKS_PER_SEC;
}

static void pay_for_timing(void) {
    double so_far = cpu_ns();
    ptick_workload_expect("setup_ns", "", "a part of the CPU time before main",
                          (struct ptick_answer){so_far / 2, so_far / 100, so_far});
    PTICK_BEGIN("around");
    struct cost added = added_ns(false);
    PTICK_END("around");
    ptick_workload_expect("overhead_ns", "", task, roughly(added, 1));
    ptick_workload_expect("nested_cost_ns", "around", task, roughly(added, CALLS));
    ptick_workload_expect("cost_ns", "", task, roughly(added, CALLS));
    ptick_workload_expect("timed_calls", "", "those calls, and one region",
                          ptick_answer_exactly(CALLS + 1));
    expect_steps(added.least);
}

const struct ptick_workload ptick_workload_timing_cost = {
    "timing-cost", pay_for_timing, {{"hook", PTICK_WORKLOAD_HOOKED}}};

static void pay_for_counting(void) {
    ptick_workload_expect("count_overhead_ns", "", task, roughly(added_ns(true), 1));
    const char *counted = "calls under --count-only";
    ptick_workload_expect("counted_calls", "", counted, ptick_answer_exactly(CALLS));
    ptick_workload_expect("untimed", PTICK_WORKLOAD_HOOKED, counted, ptick_answer_exactly(CALLS));
}

const struct ptick_workload ptick_workload_counting_cost = {
    "counting-cost", pay_for_counting, {{"hook", PTICK_WORKLOAD_HOOKED}, {"count-only", "yes"}}};

/* What the process has used before this may count as set-up or not, and its exit is yet to come. */
static void work_mostly_outside(void) {
    double before = cpu_ns(), start = ptick_workload_now();
    PTICK_BEGIN("covered");
    double inside = ptick_workload_spin(10e6);
    PTICK_END("covered");
    double outside = ptick_workload_now() - start;
    while (cpu_ns() - before < 50e6)
        ptick_workload_spin(1e5);
    double all = cpu_ns();
    ptick_workload_expect("outside_probes", "", "a region of 10 ms in 50 ms of CPU time",
                          (struct ptick_answer){fmax(1 - inside / all, 0),
                                                fmax(0.99 - outside / (all - before), 0),
                                                fmax(1 - inside / (all + 20e6), 0)});
}

const struct ptick_workload ptick_workload_coverage = {
    "coverage", work_mostly_outside, {{"hook", "none"}}};
