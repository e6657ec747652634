#include "preload/match/matcher.h"

#include "preload/match/allocations.h"
#include "preload/match/spans.h"
#include "preload/measure/messages.h"
#include "preload/measure/splits.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/probe/runtimes.h"
#include "preload/record/budget.h"
#include "preload/record/captures.h"
#include "preload/record/cost.h"
#include "preload/support/bytes.h"
#include "preload/support/keep.h"
#include "preload/support/stubs.h"

/* A chain of tail calls takes no stack in the program, so it must not take ours without end. */
#define LONGEST_TAIL_CHAIN 256

struct kept_watch {
    struct key key;
    uint32_t generation;
    struct split_watch watch;
};

/* A frame holds only the first arguments, and an allocator's uses the last of those otherwise. */
static bool splits_by_late_argument(const struct probe *probe) {
    return probe->split && probe->split->value.source != PTICK_VALUE_RET &&
           probe->split->value.source >= PTICK_ARGS - 1;
}

static struct probe *row_at_entry(struct probe *probe, const uint64_t *args) {
    if (!probe->split || !args || probe->split->value.source == PTICK_VALUE_RET)
        return probe;
    return ptick_split_row(probe, ptick_value_of(probe->split->value, args, 0));
}

static enum draw draw_for(struct recorder *recorder, struct probe *probe, bool can_suspend) {
    if (can_suspend && ptick_config.sample)
        return DRAW_TIMED; /* it may end as a range, and those are not sampled */
    if (ptick_probe_can_wrap(probe))
        return ptick_record_draw(recorder, probe);
    ptick_record_untimed(recorder, probe);
    return DRAW_COUNTED;
}

static bool has_room(struct recorder *recorder, const struct beginning *beginning) {
    if (beginning->hook && recorder->top - recorder->root >= LONGEST_TAIL_CHAIN &&
        recorder->top[1 - LONGEST_TAIL_CHAIN].sp == beginning->sp)
        return false;
    return ptick_recorder_reserve(recorder);
}

/* Say whether the quick path may take the next such call. A recursive tail call is left to
 * has_room. */
static void choose_path(struct node *node, const struct beginning *beginning) {
    bool is_tail_call = ptick_is_stub(beginning->site);
    if (ptick_config.clock == PTICK_CLOCK_MONOTONIC || node->can_suspend || !node->path ||
        !ptick_probe_is_plain(ptick_node_probe(node)) ||
        (is_tail_call && (!beginning->hook || node->path->shown.recursive))) {
        ptick_node_close_quick_path(node);
        return;
    }
    node->is_quick = true;
    node->reach = is_tail_call ? 1 : node->verified;
}

/* Get a stub and room for a frame.
 * Returns what is missing to follow the call, or PTICK_COUNTED_LOSSES if nothing. */
static enum ptick_loss_code prepare(struct recorder *recorder, const struct beginning *beginning,
                                    struct node *node) {
    if (!node)
        return PTICK_LOSS_ARENA_FULL;
    if (beginning->hook && !node->stub && !ptick_is_stub(beginning->site)) {
        if (ptick_runtime_reads_return(beginning->hook, beginning->site))
            return PTICK_LOSS_RUNTIME_READS_RETURN;
        if (!(node->stub = ptick_stub_for(beginning->site)))
            return PTICK_LOSS_TOO_MANY_SITES;
    }
    if (!has_room(recorder, beginning))
        return PTICK_LOSS_TOO_DEEP;
    node->hook = beginning->hook;
    node->can_suspend |= beginning->can_suspend;
    choose_path(node, beginning);
    return PTICK_COUNTED_LOSSES;
}

static void give_up(struct probe *probe, struct node *node, enum ptick_loss_code why) {
    if (!node) {
        ptick_probe_spill(probe, why, 1);
        return;
    }
    node->shown.untimed++;
    ptick_count_loss(why);
}

static void keep_arguments(struct recorder *recorder, struct frame *frame, const uint64_t *args) {
    const struct probe *probe = ptick_node_probe(frame->node)->base;
    memcpy(frame->args, args, sizeof frame->args);
    if ((probe->triggers || probe->message || splits_by_late_argument(probe)) &&
        (frame->extras = ptick_extras_take(recorder)))
        memcpy(frame->extras->args, args, sizeof frame->extras->args);
    if (probe->allocator)
        ptick_allocation_begin(recorder, frame);
}

/* A region may outlive the function that began it, so it is alive for as long as what encloses it.
 * A scope may not. One word higher than its marker, it encloses the calls that its function makes.
 */
static uintptr_t frame_sp(const struct recorder *recorder, const struct beginning *beginning) {
    if (beginning->probe->id.kind == PTICK_KIND_FUNCTION)
        return beginning->sp;
    return beginning->can_suspend ? beginning->sp + sizeof(void *) : recorder->top->sp;
}

struct frame *ptick_match_begin(struct recorder *recorder, const struct beginning *beginning) {
    PTICK_ASSERT(recorder->gate != GATE_OPEN);
    PTICK_ASSERT(!beginning->hook || beginning->args);
    struct probe *probe = beginning->probe;
    bool recorded = !ptick_is_paused(recorder) && !probe->id.hidden;
    if (!recorded && ptick_image->budget && beginning->hook && !probe->id.hidden &&
        ptick_cost_is_due(recorder))
        ptick_budget_weigh_paused(recorder, probe);
    if (probe->triggers) {
        ptick_probe_note_called(probe);
        ptick_spans_at_begin(recorder, probe,
                             &(struct firing){beginning->site, beginning->sp, {beginning->args}});
    }
    if (recorded)
        probe = row_at_entry(probe, beginning->args);
    enum draw draw = recorded ? draw_for(recorder, probe, beginning->can_suspend) : DRAW_COUNTED;
    /* A marker's end comes whether or not we wait for it, so it always needs a frame. */
    if (draw == DRAW_COUNTED && beginning->hook &&
        (!ptick_probe_needs_return(probe) || !ptick_probe_can_wrap(probe)))
        return NULL;

    if (beginning->can_suspend) {
        recorder->has_suspending_scopes = true;
        ptick_drop_suspended_scopes(recorder, beginning->sp, probe);
    }
    struct node *node = ptick_node_in_step(recorder, beginning->site, beginning->sp, probe, draw);
    if (!node && draw != DRAW_COUNTED && !beginning->hook) { /* a ghost needs no arena */
        give_up(probe, NULL, PTICK_LOSS_ARENA_FULL);
        draw = DRAW_COUNTED;
        node = ptick_node_in_step(recorder, beginning->site, beginning->sp, probe, draw);
    }
    enum ptick_loss_code missing = prepare(recorder, beginning, node);
    if (missing != PTICK_COUNTED_LOSSES) {
        if (draw != DRAW_COUNTED)
            give_up(probe, node, missing);
        if (!beginning->hook)
            recorder->unpushed++;
        return NULL;
    }
    struct frame *frame = ptick_frames_push(recorder, node, frame_sp(recorder, beginning));
    if (beginning->args)
        keep_arguments(recorder, frame, beginning->args);
    struct capture_slot *captures =
        probe->base->captures.count
            ? ptick_captures_take(recorder, frame, (struct call_values){beginning->args})
            : NULL;
    ptick_frame_start(recorder, frame);
    if (captures)
        ptick_captures_show(recorder, captures, frame);
    return frame;
}

/* This thread's watch over a split function, since the last reset; NULL without memory. */
static struct split_watch *watch_over(struct tree *tree, const struct probe *probe) {
    struct kept_watch *kept = ptick_tree_find(tree, KEY_SPLIT, probe, NULL);
    if (!kept) {
        if (!(kept = ptick_keep(sizeof *kept)))
            return NULL;
        kept->key = (struct key){NULL, KEY_SPLIT, probe, NULL};
        ptick_tree_insert(tree, &kept->key);
    }
    if (kept->generation != tree->thread->generation)
        *kept = (struct kept_watch){kept->key, tree->thread->generation};
    return &kept->watch;
}

/* The node to record a call in. Its result, or its cost, can move it to another row of a split. */
static struct node *row_at_exit(struct recorder *recorder, struct frame *frame, uint64_t now,
                                uint64_t result) {
    struct probe *row = ptick_node_probe(frame->node);
    const struct ptick_split_rule *split = row->base->split;
    if (PTICK_LIKELY(!split) || ptick_frame_is_ghost(frame))
        return frame->node;
    if (split->value.source == PTICK_VALUE_RET)
        row = ptick_split_row(row->base, ptick_value_of(split->value, NULL, result));
    bool has_value = frame->extras || !splits_by_late_argument(row->base);
    struct split_watch *watch = split->class == PTICK_SPLIT_VALUE && has_value
                                    ? watch_over(&recorder->tree, row->base)
                                    : NULL;
    if (watch) {
        const uint64_t *args =
            splits_by_late_argument(row->base) ? frame->extras->args : frame->args;
        row = ptick_split_watch(watch, row, ptick_value_of(split->value, args, result),
                                now > frame->start ? now - frame->start : 0);
    }
    if (row == ptick_node_probe(frame->node))
        return frame->node;
    struct node *node = ptick_frames_node(recorder, frame - 1, frame->node->key.site, row);
    return node ? node : frame->node;
}

/* A call that was parked has kept only the first of its arguments. */
static void end_with_spans(struct recorder *recorder, struct frame *frame, uint64_t now,
                           uint64_t result) {
    const struct probe *probe = ptick_node_probe(frame->node);
    uint64_t args[PTICK_VALUE_ARGS] = {0};
    if (frame->extras)
        memcpy(args, frame->extras->args, sizeof args);
    else
        memcpy(args, frame->args, sizeof frame->args);
    struct firing firing = {ptick_node_site(frame->node), 0, {args, &result}, now};
    ptick_frame_end(recorder, frame, row_at_exit(recorder, frame, now, result), now, result);
    ptick_spans_at_end(recorder, probe, &firing);
}

void ptick_match_end(struct recorder *recorder, struct frame *frame, uint64_t now,
                     uint64_t result) {
    PTICK_ASSERT(recorder->gate != GATE_OPEN);
    const struct probe *probe = ptick_node_probe(frame->node)->base;
    if (probe->allocator)
        ptick_allocation_end(recorder, frame, result);
    if (probe->message && frame->extras && !(int)result)
        ptick_message_measure(probe->message, frame->extras->args, &frame->extras->readings);
    if (probe->triggers)
        end_with_spans(recorder, frame, now, result);
    else
        ptick_frame_end(recorder, frame, row_at_exit(recorder, frame, now, result), now, result);
}

bool ptick_match_region_end(struct recorder *recorder, uintptr_t sp, uintptr_t site, uint64_t now,
                            bool (*matches)(const struct frame *, const void *),
                            const void *context) {
    if (recorder->unpushed) {
        recorder->unpushed--;
        return true;
    }
    if (recorder->top > recorder->root && ptick_frame_is_call(recorder->top))
        ptick_park_stale(recorder, sp, site);
    for (struct frame *frame = recorder->top; frame > recorder->root; frame--) {
        if (!ptick_frame_is_call(frame) && matches(frame, context)) {
            ptick_match_end(recorder, frame, now, 0);
            return true;
        }
    }
    return false;
}
