/* quick.h: the begin and the end of a call or region that is just like earlier ones. Nearly all
 * are, so this is what recording costs. Hooks on every CPU and markers share it.
 *
 * It cannot afford to ask what kind of call it has, so the matcher sums that up in the node:
 * - `reach` is 0 unless the node is in the tree, has its stub, and needs only a begin and an end.
 * - `quiet_below` is 0 unless such a call, if it is shorter than that, need only be added up.
 *
 * In a large program the time goes to cache misses, and a search of the table is two in a row. But
 * programs repeat themselves. So each node remembers which call came next, that call's node is
 * fetched while the program runs, and the table is asked only if the guess turns out wrong.
 *
 * Invariants:
 * - On any doubt it changes nothing, and the caller asks the matcher.
 * - A frame is complete before `top` points at it, since a signal handler may jump out anywhere. */
#pragma once

#include "preload/record/cut.h"
#include "preload/record/frames.h"
#include "preload/record/hist.h"

#define PTICK_QUICK static inline __attribute__((always_inline))

/* Close the gate if it is open. This need not ask whether the recorder is inherited: one that is
 * has no frame to end, and no room for another. See disarm in threads.c. */
PTICK_QUICK bool ptick_quick_hold(struct recorder *recorder, uintptr_t sp) {
    if (PTICK_UNLIKELY(recorder->gate != ptick_alive[0]))
        return false;
    recorder->gate = sp;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

PTICK_QUICK bool ptick_quick_may_begin(const struct recorder *recorder) {
    return PTICK_LIKELY(atomic_load_explicit(recorder->control, memory_order_relaxed) ==
                        recorder->control_seen) &&
           PTICK_LIKELY(recorder->top < recorder->last);
}

PTICK_QUICK void ptick_quick_expect(struct recorder *recorder, struct node **guess) {
    recorder->guess = guess;
    __builtin_prefetch(*guess);
    __builtin_prefetch(&(*guess)->shown, 1);
}

/* The node of a call above the top frame, if it has one, after a wrong guess. */
PTICK_QUICK struct node *ptick_quick_find(struct recorder *recorder, uintptr_t site,
                                          const struct probe *probe) {
    struct node *node = ptick_cut_find(recorder, site, probe, *recorder->guess);
    if (node)
        *recorder->guess = node;
    return node;
}

/* Fills all but the arguments of the frame, which is the one above the top. */
PTICK_QUICK void ptick_quick_begin(struct recorder *recorder, struct frame *frame,
                                   struct node *node, uintptr_t sp) {
    __builtin_prefetch(node->shown.time.fresh, 1);
    ptick_quick_expect(recorder, &node->after_begin);
    node->shown.begun++;
    frame->sp = sp;
    frame->node = node;
    frame->path = node->path;
    frame->inside = 0;
    struct ptick_arena_open_call *shown = frame->shown;
    uint64_t start = ptick_cpu_ticks();
    frame->start = shown->start = start;
    frame->origin = start - ptick_paused_ticks;
    PTICK_STORE_RELEASE(shown->node, &node->shown);
    PTICK_STORE_RELEASE(recorder->top, frame);
}

/* The duration of the top frame, if it ends at `now`. */
PTICK_QUICK uint64_t ptick_quick_ticks(const struct frame *top, uint64_t now) {
    return now - ptick_paused_ticks - top->origin;
}

PTICK_QUICK bool ptick_quick_is_quiet(const struct node *node, uint64_t ticks) {
    return PTICK_LIKELY(ticks < node->shown.quiet_below);
}

/* End the top frame, whose node is `node`. It must be quiet, and its histogram must have room. */
PTICK_QUICK void ptick_quick_pop(struct recorder *recorder, struct frame *top, struct node *node,
                                 uint64_t ticks) {
    ptick_quick_expect(recorder, &node->after_end);
    ptick_live_hist_add_fresh(&node->shown.time, ticks);
    node->shown.self += (int64_t)(ticks - top->inside);
    top[-1].inside += ticks;
    ptick_node_add_share(node, top - 1, ticks);
    top->shown->node = NULL;
    PTICK_STORE_RELEASE(recorder->top, top - 1);
}

/* The same, with the checks; false if it takes the matcher. A pause in here is added to `*now`, so
 * that other calls can end at the same moment. */
PTICK_QUICK bool ptick_quick_end(struct recorder *recorder, struct frame *top, struct node *node,
                                 uint64_t *now) {
    uint64_t ticks = ptick_quick_ticks(top, *now);
    if (!ptick_quick_is_quiet(node, ticks))
        return false;
    if (PTICK_UNLIKELY(!ptick_live_hist_has_room(&node->shown.time))) {
        bool has_room = ptick_live_hist_make_room(&node->shown.time);
        *now = top->origin + ticks + ptick_paused_ticks;
        if (!has_room)
            return false;
    }
    ptick_quick_pop(recorder, top, node, ticks);
    return true;
}
