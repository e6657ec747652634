#include "preload/process/calibrate.h"

#include "core/base/median.h"
#include "preload/arch/arch.h"
#include "preload/hook/import_pool.h"
#include "preload/match/catalog.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/record/hist.h"
#include "preload/record/threads.h"

#define BATCHES 7
#define CALLS PTICK_FRESH_VALUES /* so that each batch lists them once */
#define TIMED_EVENTS 16

typedef void empty_fn(void);

static void empty(void) {
    __asm__ volatile("");
}

static void make_hook(void *result) {
    struct hook *hook = ptick_import_hook_take();
    if (!hook)
        return;
    struct probe_name id = {.name = "(calibration)", .kind = PTICK_KIND_FUNCTION};
    hook->probe = ptick_catalog_probe(&id, NULL);
    hook->probe->is_own = true;
    hook->probe->traced = false;
    hook->probe->deadline_ns = 0;
    hook->probe_index = hook->probe->index;
    hook->target = (uintptr_t)empty;
    *(struct hook **)result = hook;
}

/* The cost of one call, in the quickest batch: the others were still warming up, or were
 * interrupted. */
static __attribute__((noinline)) float ticks_per_call(empty_fn *volatile function, bool apart) {
    uint64_t best = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = ptick_now();
        for (int i = 0; i < CALLS; i++) {
            function();
            if (apart)
                ptick_cpu_fence();
        }
        uint64_t ticks = ptick_now() - start;
        best = PTICK_MIN(best, ticks);
    }
    return (float)best / CALLS;
}

/* What a hook adds to a call. A `sample` of 0 only counts, which is so little work that a bare loop
 * would hide it in the next call, as no real program does. So those calls are kept apart. */
static float overhead(struct hook *hook, uint32_t sample) {
    float plain = ticks_per_call(empty, !sample);
    uint32_t configured = ptick_config.sample;
    ptick_config.sample = sample;
    hook->enter = sample ? ptick_enter_timed : ptick_enter_counted;
    float hooked = ticks_per_call((empty_fn *)ptick_import_thunk(hook), !sample);
    ptick_config.sample = configured;
    return hooked > plain ? hooked - plain : 0;
}

/* What record/cost.h measures for a begin or an end when all is in the cache. The middle batch
 * tells, since a coarse clock flatters the quickest. */
static float warm_event_ticks(struct recorder *recorder, struct hook *hook) {
    uint32_t configured = ptick_config.sample;
    ptick_config.sample = 1;
    hook->enter = ptick_enter_timed;
    uint64_t means[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < TIMED_EVENTS; i++) {
            recorder->events_until_check = i % 2;
            recorder->left_in_burst = 1; /* so that it counts */
            ((empty_fn *)ptick_import_thunk(hook))();
        }
        recorder->events_until_check = 1;
        uint64_t ticks = atomic_exchange(&ptick_image->timed_event_ticks, 0);
        uint64_t events = atomic_exchange(&ptick_image->timed_events, 0);
        means[batch] = events ? ticks * PTICK_COST_SCALE / events : 0;
    }
    ptick_config.sample = configured;
    return (float)ptick_median(means, BATCHES) / PTICK_COST_SCALE;
}

/* What the hook's empty calls have measured as: the mean, without the worst. */
static float floor_ticks(const struct recorder *recorder, const struct hook *hook) {
    PTICK_EACH_NODE (node, &recorder->tree) {
        const struct ptick_arena_hist *time = &node->shown.time;
        uint64_t min, max;
        if (ptick_node_probe(node) == hook->probe && node->shown.begun > 1 &&
            ptick_live_hist_extremes(time, &min, &max))
            return (float)(time->sum - max) / (float)(node->shown.begun - 1);
    }
    return 0;
}

void ptick_calibrate(void) {
    struct hook *hook = NULL;
    ptick_cold_locked(&ptick_probes_lock, make_hook, &hook);
    struct recorder *recorder = hook ? ptick_recorder_hold(PTICK_OWN_SP()) : NULL;
    if (!recorder)
        return;
    struct node *counting = ptick_tree_root_node(&recorder->tree, hook->probe, 0);
    if (counting)
        counting->local->threshold = UINT64_MAX - 1; /* none of these is a slow call */
    /* The process may have started paused, and can be reset at any moment. Our calls must be timed
     * regardless, so the recorder obeys a control word of our own for the while. */
    const _Atomic uint32_t running = recorder->tree.thread->generation * PTICK_GENERATION;
    recorder->control = &running;
    recorder->control_seen = running;
    ptick_recorder_release(recorder);

    recorder->events_until_check = INT32_MAX;
    ptick_image->resolution_ticks = (float)ptick_clock_step(ptick_now);
    ptick_image->warm.timed = (uint32_t)(overhead(hook, 1) * PTICK_COST_SCALE);
    ptick_image->floor_ticks = floor_ticks(recorder, hook);
    ptick_image->warm.event = (uint32_t)(warm_event_ticks(recorder, hook) * PTICK_COST_SCALE);
    ptick_image->warm.counted = (uint32_t)(overhead(hook, 0) * PTICK_COST_SCALE);
    recorder->control = &ptick_image->control;
    recorder->control_seen = CONTROL_UNSEEN;
    PTICK_EACH_NODE (node, &recorder->tree)
        if (ptick_node_probe(node) == hook->probe)
            ptick_node_clear(node);
    ptick_image->paused_ticks = 0; /* they are part of the set-up */
}
