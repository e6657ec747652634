#include "tools/bench/timer.h"

#include <errno.h>

#include "tools/bench/stamp.h"

ptick_timer *ptick_timer_create(const char *label, const ptick_gauges *gauges) {
    ptick_timer *timer = ptick_alloc(sizeof *timer);
    timer->label = ptick_strdup(label);
    timer->gauges = gauges;
    timer->samples = ptick_alloc(sizeof *timer->samples);
    return timer;
}

static void forget_measures(ptick_timer *timer) {
    PTICK_EACH (taken, &timer->taken) {
        ptick_hist_fini(&taken->rises);
        ptick_hist_fini(&taken->falls);
    }
    PTICK_CLEAR(&timer->taken);
}

void ptick_timer_destroy(ptick_timer *timer) {
    forget_measures(timer);
    ptick_free(timer->samples);
    ptick_free(timer->label);
    ptick_free(timer);
}

void ptick_timer_reset(ptick_timer *timer) {
    forget_measures(timer);
    memset(timer->samples, 0, sizeof *timer->samples);
    timer->running = false;
    timer->abandoned = timer->unmatched = 0;
}

void ptick_timer_start(ptick_timer *timer) {
    timer->abandoned += timer->running;
    timer->running = true;
    while (timer->taken.count < timer->gauges->count)
        (void)PTICK_PUSH(&timer->taken);
    for (size_t i = 0; i < timer->taken.count; i++) {
        const struct ptick_gauge *gauge = &timer->gauges->items[i];
        timer->taken.items[i].reading = gauge->before(gauge->context);
    }
    timer->started = ptick_stamp_fenced();
}

/* All steps run before anything is recorded, so that no measure sees the recording. */
static void finish_measures(ptick_timer *timer) {
    for (size_t i = timer->taken.count; i-- > 0;) {
        int64_t *reading = &timer->taken.items[i].reading;
        *reading = ptick_gauge_finish(&timer->gauges->items[i], *reading);
    }
    PTICK_EACH (taken, &timer->taken) {
        if (taken->reading >= 0)
            ptick_hist_add(&taken->rises, (uint64_t)taken->reading);
        else
            ptick_hist_add(&taken->falls, -(uint64_t)taken->reading);
    }
}

uint64_t ptick_timer_stop(ptick_timer *timer) {
    uint64_t ticks = ptick_stamp_since(timer->started);
    if (!timer->running) {
        timer->unmatched++;
        return 0;
    }
    timer->running = false;
    finish_measures(timer);
    ptick_samples_add(timer->samples, ticks);
    return ticks;
}

void ptick_timer_add(ptick_timer *timer, uint64_t ticks) {
    ptick_samples_add(timer->samples, ticks);
}

uint64_t ptick_timer_tick(ptick_timer *timer, ptick_bench_fn *call, void *argument) {
    return ptick_timer_batch(timer, call, argument, 1);
}

uint64_t ptick_timer_tick_apart(ptick_timer *preparing, ptick_timer *calling,
                                ptick_bench_prepare_fn *prepare, ptick_bench_fn *call,
                                void *context) {
    if (preparing)
        ptick_timer_start(preparing);
    void *argument = prepare(context);
    if (preparing)
        ptick_timer_stop(preparing);
    return ptick_timer_tick(calling, call, argument);
}

void ptick_timer_spin(ptick_timer *timer, ptick_bench_fn *call, void *argument, size_t runs,
                      uint64_t *samples) {
    for (size_t i = 0; i < runs; i++) {
        uint64_t ticks = ptick_timer_tick(timer, call, argument);
        if (samples)
            samples[i] = ticks;
    }
}

uint64_t ptick_timer_batch(ptick_timer *timer, ptick_bench_fn *call, void *argument, size_t runs) {
    ptick_timer_start(timer);
    for (size_t i = 0; i < runs; i++)
        call(argument);
    return ptick_timer_stop(timer);
}

uint64_t ptick_timer_count(const ptick_timer *timer) {
    return timer->samples->all.count;
}

uint64_t ptick_timer_last(const ptick_timer *timer) {
    return timer->samples->last;
}

uint64_t ptick_timer_min(const ptick_timer *timer) {
    return timer->samples->min;
}

uint64_t ptick_timer_max(const ptick_timer *timer) {
    return timer->samples->max;
}

uint64_t ptick_timer_total(const ptick_timer *timer) {
    return timer->samples->all.sum;
}

double ptick_timer_percentile(const ptick_timer *timer, double percent) {
    return ptick_samples_percentile(timer->samples, percent);
}

double ptick_timer_mean(const ptick_timer *timer, ptick_timer_rule rule) {
    return ptick_samples_moments(timer->samples, rule, ptick_stamp_step()).mean;
}

double ptick_timer_stddev(const ptick_timer *timer, ptick_timer_rule rule) {
    return ptick_samples_moments(timer->samples, rule, ptick_stamp_step()).stddev;
}

uint64_t ptick_timer_kept(const ptick_timer *timer, ptick_timer_rule rule) {
    return ptick_samples_moments(timer->samples, rule, ptick_stamp_step()).count;
}

int ptick_timer_measure(const ptick_timer *timer, const char *measure, int64_t *total) {
    const struct ptick_gauge *gauge = ptick_gauges_find(timer->gauges, measure);
    if (!gauge)
        return -ENOENT;
    size_t i = (size_t)(gauge - timer->gauges->items);
    const struct ptick_timer_gauge *taken = timer->taken.items;
    *total = i < timer->taken.count ? (int64_t)(taken[i].rises.sum - taken[i].falls.sum) : 0;
    return 0;
}

void ptick_timer_export(const ptick_timer *timer, struct ptick_node *node) {
    node->time = ptick_samples_hist(timer->samples);
    node->self_ticks = node->time.sum;
    node->open = timer->running;
    node->abandoned = timer->abandoned;
    node->unmatched = timer->unmatched;
    for (uint32_t i = 0; i < timer->taken.count; i++) {
        struct ptick_series *series = PTICK_PUSH(&node->series);
        series->measure = i;
        ptick_hist_merge(&series->rises, &timer->taken.items[i].rises);
        ptick_hist_merge(&series->falls, &timer->taken.items[i].falls);
    }
}
