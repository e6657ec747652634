/* workload_calls.c: known numbers of calls. */
#include <math.h>
#include <ptick/ptick.h>
#include <setjmp.h>

#include "tools/doctor/workload.h"

#define HOOKED PTICK_WORKLOAD_HOOKED

static void do_nothing(void *unused) {
    (void)unused;
}

static void jump_out(void *target) {
    longjmp(*(jmp_buf *)target, 1);
}

static void abandon_a_call(void) {
    jmp_buf target;
    if (!setjmp(target))
        ptick_workload_call(jump_out, &target);
}

static void count_calls(void) {
    enum { RETURNED = 1000, ABANDONED = 7 };
    for (int i = 0; i < ABANDONED; i++)
        abandon_a_call();
    for (int i = 0; i < RETURNED; i++)
        ptick_workload_call(do_nothing, NULL);
    ptick_workload_expect("calls", HOOKED, "calls of a hooked function",
                          ptick_answer_exactly(RETURNED + ABANDONED));
    ptick_workload_expect("timed", HOOKED, "those that returned", ptick_answer_exactly(RETURNED));
    ptick_workload_expect("abandoned", HOOKED, "those left by longjmp",
                          ptick_answer_exactly(ABANDONED));
}

static void count_markers(void) {
    enum { UNMATCHED = 5, OPEN = 3 };
    for (int i = 0; i < UNMATCHED; i++)
        PTICK_END("only ended");
    ptick_workload_expect("unmatched", "only ended", "ends with no begin",
                          ptick_answer_exactly(UNMATCHED));
    ptick_counter_add("stock", 50);
    ptick_counter_add("stock", -8);
    ptick_workload_expect("value", "stock", "add 50, then -8", ptick_answer_exactly(42));
    for (int i = 0; i < OPEN; i++)
        PTICK_BEGIN("only begun");
    ptick_workload_expect("open", "only begun", "begins with no end", ptick_answer_exactly(OPEN));
}

static void count(void) {
    count_calls();
    count_markers();
}

const struct ptick_workload ptick_workload_counts = {"counts", count, {{"hook", HOOKED}}};

struct spins {
    double sum, squares;
};

static void spin_briefly(void *context) {
    struct spins *spins = context;
    double ns = ptick_workload_spin(10000);
    spins->sum += ns;
    spins->squares += ns * ns;
}

/* Sampling is a lottery, so the answers allow five standard deviations. */
static void sample(void) {
    enum { CALLS = 8000, RATE = 4 };
    struct spins spins = {0};
    double start = ptick_workload_now();
    for (int i = 0; i < CALLS; i++)
        ptick_workload_call(spin_briefly, &spins);
    struct ptick_answer total = ptick_answer_between(spins.sum, ptick_workload_now() - start);
    double luck = 5 * sqrt((RATE - 1) * spins.squares);
    total = (struct ptick_answer){spins.sum, total.low - luck, total.high + luck};

    const char *task = "8,000 calls, one in four timed";
    ptick_workload_expect("estimated_total_ns", HOOKED, task, total);
    ptick_workload_expect("weighted_histogram", HOOKED, task, total);
}

const struct ptick_workload ptick_workload_sampling = {
    "sampling", sample, {{"hook", HOOKED}, {"sample", "4"}}};
