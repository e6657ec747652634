#include "tools/bench/bench.h"

#include <errno.h>
#include <unistd.h>

ptick_bench *ptick_bench_create(void) {
    ptick_bench *bench = ptick_alloc(sizeof *bench);
    bench->start_ns = ptick_clock_realtime_ns();
    bench->start_monotonic_ns = ptick_clock_monotonic_ns();
    if (getentropy(&bench->id, sizeof bench->id) < 0)
        bench->id = (struct ptick_image_id){bench->start_ns, (uintptr_t)bench};
    return bench;
}

void ptick_bench_destroy(ptick_bench *bench) {
    if (!bench)
        return;
    ptick_timer *timer = bench->timers;
    HASH_CLEAR(hh, bench->timers);
    while (timer) {
        ptick_timer *next = timer->hh.next;
        ptick_timer_destroy(timer);
        timer = next;
    }
    ptick_gauges_fini(&bench->gauges);
    ptick_free(bench);
}

ptick_timer *ptick_bench_timer(ptick_bench *bench, const char *label) {
    ptick_timer *timer;
    HASH_FIND_STR(bench->timers, label, timer);
    if (!timer) {
        timer = ptick_timer_create(label, &bench->gauges);
        HASH_ADD_KEYPTR(hh, bench->timers, timer->label, strlen(label), timer);
    }
    return timer;
}

int ptick_bench_use(ptick_bench *bench, const char *measure) {
    const struct ptick_gauge *gauge = ptick_gauge_built_in(measure);
    return gauge ? ptick_gauges_add(&bench->gauges, gauge) : -ENOENT;
}

int ptick_bench_define(ptick_bench *bench, const char *measure, ptick_bench_before_fn *before,
                       ptick_bench_after_fn *after, void *context) {
    if (!measure || !*measure || !before)
        return -EINVAL;
    if (ptick_gauge_built_in(measure))
        return -EEXIST;
    return ptick_gauges_add(&bench->gauges, &(struct ptick_gauge){measure, before, after, context});
}

int ptick_bench_cost(const ptick_bench *bench, const char *measure, uint64_t *ticks,
                     int64_t *amount) {
    const struct ptick_gauge *gauge = NULL;
    if (measure) {
        gauge = ptick_gauges_find(&bench->gauges, measure);
        if (!gauge)
            gauge = ptick_gauge_built_in(measure);
        if (!gauge)
            return -ENOENT;
    }
    struct ptick_gauge_cost cost = ptick_gauge_cost(gauge);
    if (ticks)
        *ticks = (uint64_t)cost.ticks;
    if (amount)
        *amount = cost.amount;
    return 0;
}

void ptick_bench_spin_each(ptick_bench *bench, ptick_bench_fn *call,
                           const ptick_bench_input *inputs, size_t count, size_t runs) {
    for (const ptick_bench_input *input = inputs; input < inputs + count; input++)
        ptick_timer_spin(ptick_bench_timer(bench, input->label), call, input->argument, runs, NULL);
}
