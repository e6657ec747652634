/* What the trampolines call for a hooked call that is to be timed, and for every return.
 *
 * ptick_on_timed_entry and ptick_on_exit take only the commonest case, and leave the others to a
 * function of their own, so as to need no registers beyond those that are saved. x86-64's
 * trampolines take that same case by themselves, and call those functions directly. */
#include "preload/arch/arch.h"
#include "preload/match/calls.h"
#include "preload/probe/hook.h"
#include "preload/record/cost.h"
#include "preload/record/cut.h"
#include "preload/record/quick.h"
#include "preload/support/stubs.h"

#define APART __attribute__((noinline))

/* The enclosing frame must be above, and no farther than has been seen to be right. A tail call has
 * no stub, and is at that frame's very stack pointer. */
PTICK_QUICK bool is_in_step(const struct frame *top, const uint64_t *saved,
                            const struct node *node) {
    return PTICK_LIKELY(top->sp - PTICK_SAVED_SP(saved) - (node->stub != 0) < node->reach);
}

PTICK_QUICK struct way_on begin(struct recorder *recorder, const struct hook *hook,
                                const uint64_t *saved, struct node *node) {
    struct frame *frame = recorder->top + 1;
    for (int i = 0; i < PTICK_ARGS; i++)
        frame->args[i] = saved[i];
    ptick_quick_begin(recorder, frame, node, PTICK_SAVED_SP(saved));
    ptick_recorder_release(recorder);
    return (struct way_on){node->stub, hook->target};
}

APART struct way_on ptick_enter_aside(struct hook *hook, uint64_t *saved,
                                      struct recorder *recorder) {
    struct node *node = ptick_quick_find(recorder, saved[PTICK_SAVED_RETURN], hook->probe);
    if (node && is_in_step(recorder->top, saved, node))
        return begin(recorder, hook, saved, node);
    ptick_recorder_release(recorder);
    return ptick_on_entry(hook, saved);
}

/* --budget knows only probes. Their hooks are found here, where one cannot have been unloaded. */
static void start_sampling(struct hook *hook) {
    void (*timed)(void) = ptick_enter_timed;
    __atomic_compare_exchange_n(&hook->enter, &timed,
                                ptick_hook_is_choosy(hook) ? ptick_enter_generic
                                                           : ptick_enter_counted,
                                false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static APART struct way_on enter_and_check(struct hook *hook, uint64_t *saved,
                                           struct recorder *recorder) {
    if (hook->probe->throttle.step != STEP_NONE)
        start_sampling(hook);
    struct event_timer timer = ptick_cost_start(recorder, NULL);
    struct way_on way = ptick_on_timed_entry(hook, saved);
    ptick_cost_stop(timer, PTICK_SAVED_SP(saved));
    return way;
}

struct way_on ptick_on_timed_entry(struct hook *hook, uint64_t *saved) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, PTICK_SAVED_SP(saved)))
        return ptick_on_entry(hook, saved);
    if (!ptick_quick_may_begin(recorder)) {
        ptick_recorder_release(recorder);
        return ptick_on_entry(hook, saved);
    }
    if (ptick_cost_is_due(recorder))
        return enter_and_check(hook, saved, recorder);
    const struct frame *top = recorder->top;
    struct node *node = *recorder->guess;
    if (!ptick_key_is(&node->key, saved[PTICK_SAVED_RETURN], hook->probe, top->path) ||
        !is_in_step(top, saved, node))
        return ptick_enter_aside(hook, saved, recorder);
    return begin(recorder, hook, saved, node);
}

APART void ptick_leave_aside(const uint64_t *saved, uint64_t now, struct recorder *recorder) {
    for (struct frame *top; (top = recorder->top)->sp == PTICK_SAVED_SP(saved);) {
        uintptr_t site = ptick_node_site(top->node);
        if (ptick_real_return(site) != saved[PTICK_SAVED_RETURN] ||
            !ptick_quick_end(recorder, top, top->node, &now))
            break;
        if (!ptick_is_stub(site)) {
            ptick_recorder_release(recorder);
            return;
        }
    }
    ptick_recorder_release(recorder);
    ptick_match_return(saved, now);
}

PTICK_QUICK void leave(const uint64_t *saved, uint64_t now, struct recorder *recorder) {
    struct frame *top = recorder->top;
    struct node *node = top->node;
    uint64_t ticks = ptick_quick_ticks(top, now);
    if (PTICK_UNLIKELY(
            top->sp != PTICK_SAVED_SP(saved) || node->key.site != saved[PTICK_SAVED_RETURN] ||
            !ptick_quick_is_quiet(node, ticks) || !ptick_live_hist_has_room(&node->shown.time))) {
        ptick_leave_aside(saved, now, recorder);
        return;
    }
    ptick_quick_pop(recorder, top, node, ticks);
    ptick_recorder_release(recorder);
}

static APART void leave_and_check(const uint64_t *saved, struct recorder *recorder) {
    struct event_timer timer = ptick_cost_start(recorder, recorder->top->node);
    ptick_on_exit(saved);
    ptick_cost_stop(timer, PTICK_SAVED_SP(saved));
}

void ptick_on_exit(const uint64_t *saved) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, PTICK_SAVED_SP(saved)))
        ptick_match_return(saved, 0);
    else if (ptick_cost_is_due(recorder))
        leave_and_check(saved, recorder);
    else
        leave(saved, ptick_cpu_ticks(), recorder);
}
