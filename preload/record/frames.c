#include "preload/record/frames.h"

#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/record/cut.h"
#include "preload/record/hist.h"
#include "preload/record/overdue.h"
#include "preload/record/pending.h"

uint64_t ptick_delay_end_ns;

struct node *ptick_frames_node(struct recorder *recorder, struct frame *caller, uintptr_t site,
                               struct probe *probe) {
    struct node *node = ptick_tree_find(&recorder->tree, site, probe, caller->path);
    return node ? node : ptick_cut_new_node(recorder, caller, site, probe);
}

static void fill(struct frame *frame, const struct frame *from) {
    __builtin_memcpy(frame, from, offsetof(struct frame, shown));
}

static void show(const struct frame *frame) {
    PTICK_STORE_RELEASE(frame->shown->node, NULL);
    PTICK_STORE_RELEASE(frame->shown->start, frame->start);
    PTICK_STORE_RELEASE(frame->shown->node,
                        ptick_frame_is_ghost(frame) ? PTICK_UNRECORDED_CALL : &frame->node->shown);
}

struct frame *ptick_frames_push(struct recorder *recorder, struct node *node, uintptr_t sp) {
    struct frame *caller = recorder->top, *frame = caller + 1;
    PTICK_ASSERT(frame <= recorder->last && !frame->extras);
    fill(frame, &(struct frame){sp, node, node->path ? node->path : caller->path, caller->start});
    if (node->path)
        node->shown.begun++;
    recorder->cut.notes_keep_up = false;
    PTICK_STORE_RELEASE(recorder->top, frame);
    PTICK_STORE_RELEASE(frame->shown->node, PTICK_UNRECORDED_CALL); /* until it has started */
    return frame;
}

void ptick_frame_start_at(struct frame *frame, uint64_t start) {
    frame->start = start;
    frame->origin = start - ptick_paused_ticks;
    if (frame->shown)
        show(frame);
}

void ptick_frame_start(struct recorder *recorder, struct frame *frame) {
    if (ptick_frame_is_ghost(frame))
        return;
    uint32_t measures = ptick_node_probe(frame->node)->base->measures;
    if (measures && (frame->extras || (frame->extras = ptick_extras_take(recorder))))
        ptick_measures_before(&frame->extras->readings, measures, &recorder->totals);
    ptick_frame_start_at(frame, ptick_now());
}

/* A frame has moved down. What it calls from now on belongs under its new place. */
static void move_under(struct recorder *recorder, struct frame *frame) {
    struct frame *caller = frame - 1;
    recorder->cut.noted_until = 0;
    recorder->cut.notes_keep_up = false;
    if (!ptick_frame_is_call(frame) && !frame->node->can_suspend)
        frame->sp = caller->sp;
    if (ptick_frame_is_ghost(frame)) {
        frame->path = caller->path;
        frame->start = caller->start;
    } else {
        struct path *path = ptick_cut_path(recorder, caller, ptick_node_probe(frame->node));
        frame->path = path ? path : frame->path;
    }
    show(frame);
}

void ptick_frames_remove(struct recorder *recorder, struct frame *frame) {
    PTICK_ASSERT(frame > recorder->root && frame <= recorder->top);
    ptick_extras_drop(recorder, frame);
    for (; frame < recorder->top; frame++) {
        fill(frame, frame + 1);
        frame[1].extras = NULL;
        move_under(recorder, frame);
    }
    PTICK_STORE_RELEASE(frame->shown->node, NULL);
    PTICK_STORE_RELEASE(recorder->top, frame - 1);
}

static uint64_t elapsed(uint64_t from, uint64_t to) {
    return to > from ? to - from : 0;
}

/* Regions can overlap: A begins, B begins, A ends. From B's begin on, the time is B's own, and B
 * adds it to the enclosing frame when it ends. So A's part stops there, or it would count twice. */
static uint64_t innermost_until(struct recorder *recorder, struct frame *frame, uint64_t now) {
    for (struct frame *above = frame + 1; above <= recorder->top; above++) {
        if (!ptick_frame_is_ghost(above))
            return above->origin;
        frame->inside += above->inside;
        above->inside = 0;
    }
    return now;
}

void ptick_frame_end(struct recorder *recorder, struct frame *frame, struct node *node,
                     uint64_t now, uint64_t result) {
    if (ptick_frame_is_ghost(frame)) {
        frame[-1].inside += frame->inside;
        ptick_frames_remove(recorder, frame);
        return;
    }
    uint64_t end = now - recorder->paused_when_held;
    struct outcome outcome = {frame, node, elapsed(frame->origin, end), .result = result,
                              .paused = elapsed(frame->start - frame->origin, now - end)};
    if (PTICK_UNLIKELY(outcome.ticks > ptick_overdue_threshold()))
        ptick_overdue_show_end(recorder, &outcome);
    if (frame->extras && frame->extras->readings.present) {
        ptick_measures_after(&frame->extras->readings, outcome.ticks, outcome.paused,
                             &recorder->totals);
        outcome.readings = &frame->extras->readings;
    }
    uint64_t span = elapsed(frame->origin, innermost_until(recorder, frame, end));
    outcome.self = elapsed(frame->inside, span);
    frame[-1].inside += span;
    if (node != frame->node) {
        frame->node->shown.begun--;
        node->shown.begun++;
    } else if (node->is_cut && outcome.ticks > recorder->cut.longest) {
        ptick_cut_place(recorder, frame);
        outcome.node = frame->node;
    }
    ptick_node_add_share(outcome.node, frame - 1, outcome.ticks);
    ptick_record_outcome(recorder, &outcome);
    ptick_frames_remove(recorder, frame);
}

/* A signal handler may have jumped out after a call was recorded and before its frame was removed.
 * The node has then ended, abandoned or still open more calls than it has begun. */
void ptick_frames_repair(struct recorder *recorder) {
    struct frame *top = recorder->top;
    if (top < recorder->last)
        top[1].shown->node = NULL;
    if (top == recorder->root)
        return;
    show(top);
    if (ptick_frame_is_ghost(top))
        return;
    struct ptick_arena_node *shown = &top->node->shown;
    ptick_live_hist_repair(&shown->time);
    uint64_t accounted = ptick_live_hist_count(&shown->time) + shown->abandoned;
    for (const struct frame *frame = top; frame > recorder->root; frame--)
        accounted += frame->node == top->node;
    if (accounted > shown->begun)
        ptick_frames_remove(recorder, top);
}

/* A reset only changes the image's generation, and each thread clears its own tree when it notices.
 * Its open calls began before the reset, so they become ghosts: their ends match, and count
 * nowhere. */
static void reset(struct recorder *recorder, uint32_t generation) {
    for (struct frame *frame = recorder->root + 1; frame <= recorder->top; frame++) {
        struct node *ghost = ptick_tree_ghost(&recorder->tree, ptick_node_site(frame->node),
                                              ptick_node_probe(frame->node));
        if (!ghost) {
            while (recorder->top >= frame)
                ptick_frames_remove(recorder, recorder->top);
            break;
        }
        ghost->hook = frame->node->hook;
        ghost->can_suspend |= frame->node->can_suspend;
        frame->node = ghost;
        move_under(recorder, frame);
    }
    ptick_tree_clear(&recorder->tree);
    PTICK_EACH_NODE (node, &recorder->tree)
        node->local->longest_with_stack = 0;
    recorder->era = ptick_era_of(generation);
    PTICK_STORE_RELEASE(recorder->tree.thread->generation, generation);
}

bool ptick_frames_check_control(struct recorder *recorder) {
    if (ptick_image->control & PTICK_DELAYED &&
        ptick_read_clock(CLOCK_MONOTONIC) >= ptick_delay_end_ns)
        ptick_image->control &= ~(uint32_t)PTICK_DELAYED;
    uint32_t control = ptick_image->control;
    if (recorder->tree.thread->generation != control / PTICK_GENERATION) {
        struct pause pause = ptick_pause_begin();
        reset(recorder, control / PTICK_GENERATION);
        ptick_pause_end(pause);
    }
    bool paused = control & (PTICK_PAUSED | PTICK_DELAYED);
    recorder->control_seen = paused ? CONTROL_UNSEEN : control;
    return paused;
}
