#include "preload/record/cost.h"

#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/record/budget.h"
#include "preload/record/cut.h"

/* Events are timed in bursts. The first half of each only brings the code that does so into the
 * caches and the branch predictor. --budget needs single events, and so many that the code stays
 * there. */
#define BURST 32
#define WARMING_UP 16
#define MEAN_GAP 16384 /* in events */
/* A longer one was interrupted, and would outweigh hundreds of others. */
#define LONGEST_EVENT_NS 5000

/* Returns whether this event only warms up. */
static bool plan_next_check(struct recorder *recorder) {
    uint32_t left = ptick_image->budget ? 0 : (recorder->left_in_burst + BURST - 1) % BURST;
    uint32_t gap = ptick_image->budget ? BUDGET_PERIOD : MEAN_GAP;
    recorder->left_in_burst = left;
    recorder->events_until_check = (left ? 0 : ptick_recorder_random_gap(recorder, gap)) + 1;
    return left >= BURST - WARMING_UP;
}

struct event_timer ptick_cost_start(struct recorder *recorder, const struct node *ending) {
    struct pause pause = ptick_pause_begin();
    bool warms_up = plan_next_check(recorder);
    if (ptick_image->budget && ending && ending->shown.weight == 1)
        ptick_budget_weigh(ending, BUDGET_PERIOD, false, &pause);
    if (recorder->cut.must_cut)
        ptick_cut_check(recorder);
    /* A throttled call is far dearer than those whose cost the budget needs. This rules it out. */
    bool is_throttled =
        ptick_image->budget && ending && ending->shown.weight > 1 && ptick_config.sample == 1;
    uint64_t counted_pauses = is_throttled || warms_up ? UINT64_MAX : ptick_image->paused_ticks;
    ptick_cpu_fence();
    uint64_t start = pause.start + ptick_pause_end(pause);
    ptick_recorder_release(recorder);
    ptick_cpu_fence();
    return (struct event_timer){start, counted_pauses};
}

/* With no fence: what the event has left unfinished goes on beside the program's next work. */
void ptick_cost_stop(struct event_timer timer, uintptr_t sp) {
    struct pause pause = ptick_pause_begin();
    uint64_t ticks = pause.start - timer.start;
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_recorder_try_hold(recorder, sp))
        return;
    if (ticks < ptick_ticks_in(LONGEST_EVENT_NS) &&
        ptick_image->paused_ticks == timer.counted_pauses) {
        atomic_fetch_add_explicit(&ptick_image->timed_event_ticks, ticks, memory_order_relaxed);
        atomic_fetch_add_explicit(&ptick_image->timed_events, 1, memory_order_relaxed);
    }
    ptick_pause_end(pause);
    ptick_recorder_release(recorder);
}
