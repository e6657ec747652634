#include "preload/record/slowest.h"

#include "core/pattern/automatic.h"
#include "preload/measure/stacks.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/probe/title.h"
#include "preload/record/captures.h"
#include "preload/record/frames.h"
#include "preload/record/overdue.h"
#include "preload/support/bytes.h"
#include "preload/support/keep.h"

/* Stacks may take one part in this many of a thread's time, after a first allowance. */
#define STACK_TIME_SHARE 200
#define STACK_ALLOWANCE_NS 10000000

/* Every interval has a slowest call, and most are too quick to be worth a stack. */
#define RECENT_STACK_NS 1000000

#define MOST_ORDINAL_STEPS 256

/* The slowest calls of ten thousand quick functions would be most of what --auto keeps and reads.
 */
static uint64_t least_threshold(const struct local *local) {
    if (!ptick_config.settings.automatic)
        return 0;
    const struct probe *probe = ((const struct probe *)local->key.probe)->base;
    bool is_chosen =
        probe->id.kind != PTICK_KIND_FUNCTION || probe->is_named || probe->captures.count;
    return is_chosen ? 0 : ptick_ticks_in(PTICK_AUTO_SHORTEST_KEPT_NS);
}

static uint64_t run_threshold(const struct local *local) {
    return local->slow_room ? PTICK_MAX(local->threshold, least_threshold(local)) : UINT64_MAX - 1;
}

/* Without a collector no interval ever begins. */
static uint64_t recent_threshold(const struct local *local) {
    uint32_t interval = atomic_load_explicit(&ptick_image->interval, memory_order_relaxed);
    if (!interval || !local->slow_room)
        return UINT64_MAX - 1;
    return PTICK_MAX(local->interval == interval ? local->recent_threshold : 0,
                     least_threshold(local));
}

uint64_t ptick_slowest_threshold(const struct node *node) {
    uint64_t threshold = PTICK_MIN(run_threshold(node->local), recent_threshold(node->local));
    threshold = PTICK_MIN(threshold, ptick_overdue_threshold());
    uint64_t deadline_ns = ptick_node_probe(node)->base->deadline_ns;
    /* With a margin, since the clock's rate will be known better by the time that this is used. */
    return deadline_ns ? PTICK_MIN(threshold, ptick_ticks_in(deadline_ns - deadline_ns / 64))
                       : threshold;
}

static struct ptick_arena_slow_call *least_slow(const struct local *local) {
    struct ptick_arena_slow_call *least = local->slow_calls[0];
    for (uint32_t i = 1; i < local->slow_count; i++)
        if (local->slow_calls[i]->ticks < least->ticks)
            least = local->slow_calls[i];
    return least;
}

/* The entry in `*slot`, which is made and added to `*list` on first need; NULL without room. Its
 * version is odd until it has been filled, so that a reader passes over it. */
static struct ptick_arena_slow_call *open_entry(struct ptick_arena_slow_call **slot,
                                                struct ptick_arena_slow_call **list) {
    struct ptick_arena_slow_call *call = *slot;
    if (!call) {
        if (!(call = ptick_arena_alloc(sizeof *call, NEED_DETAIL)))
            return NULL;
        call->next = *list;
        PTICK_STORE_RELEASE(*list, call);
        PTICK_STORE_RELEASE(*slot, call);
    }
    call->version |= 1;
    return call;
}

/* Each of these three opens the entry for such a call, or returns NULL if it gets none. */

static struct ptick_arena_slow_call *open_slowest(struct tree *tree, struct local *local,
                                                  uint64_t ticks) {
    if (ticks <= run_threshold(local))
        return NULL;
    bool is_full = local->slow_count == local->slow_room;
    struct ptick_arena_slow_call *least = is_full ? least_slow(local) : NULL;
    struct ptick_arena_slow_call *call = open_entry(
        is_full ? &least : &local->slow_calls[local->slow_count], &tree->thread->slow_calls);
    if (!call) {
        ptick_count_loss(PTICK_LOSS_NO_ROOM_FOR_DETAIL);
        local->threshold = ticks;
        return NULL;
    }
    call->ticks = ticks;
    PTICK_STORE_RELEASE(local->slow_count, local->slow_count + !is_full);
    if (local->slow_count == local->slow_room)
        local->threshold = least_slow(local)->ticks;
    return call;
}

static struct ptick_arena_slow_call *open_recent(struct tree *tree, struct local *local,
                                                 uint64_t ticks) {
    if (ticks <= recent_threshold(local))
        return NULL;
    uint32_t interval = ptick_image->interval;
    if (local->interval != interval) {
        struct ptick_arena_slow_call *oldest = local->previous;
        local->previous = local->recent;
        local->recent = oldest;
        local->interval = interval;
    }
    local->recent_threshold = ticks;
    return open_entry(&local->recent, &tree->thread->slow_calls);
}

static struct ptick_arena_slow_call *open_miss(struct tree *tree, struct local *local) {
    if (!local->misses)
        local->misses = ptick_keep(PTICK_MISSES_KEPT * sizeof(struct ptick_arena_slow_call *));
    struct ptick_arena_slow_call *call = NULL;
    if (local->misses)
        call = open_entry(&local->misses[local->miss_count % PTICK_MISSES_KEPT],
                          &tree->thread->misses);
    if (call)
        local->miss_count++;
    else
        ptick_count_loss(PTICK_LOSS_NO_ROOM_FOR_DETAIL);
    return call;
}

static struct ptick_arena_stack *stack_of(struct ptick_arena_slow_call *call) {
    if (!call->stack)
        call->stack = ptick_arena_alloc(sizeof *call->stack, NEED_DETAIL);
    return call->stack;
}

/* Keep the largest shares, in order. */
static void add_share(struct ptick_arena_slow_call *call, struct ptick_share share) {
    uint32_t at = 0;
    while (at < call->share_count && call->shares[at].probe != share.probe)
        at++;
    if (at < call->share_count) {
        share.calls += call->shares[at].calls;
        share.ticks += call->shares[at].ticks;
    } else if (at < PTICK_SHARES) {
        call->share_count++;
    } else if (share.ticks <= call->shares[--at].ticks) {
        return;
    }
    for (; at && call->shares[at - 1].ticks < share.ticks; at--)
        call->shares[at] = call->shares[at - 1];
    call->shares[at] = share;
}

static void add_shares(struct ptick_arena_slow_call *call, const struct path *path,
                       const struct frame *frame) {
    for (const struct node *callee = path->callees; callee; callee = callee->next_callee)
        if (callee->caller_start == frame->start && callee->share_calls)
            add_share(call, (struct ptick_share){callee->shown.probe, callee->share_calls,
                                                 callee->share_ticks});
}

/* A span or a region that outlives the calls around it takes a shorter path each time one ends. */
static void add_earlier_shares(const struct tree *tree, struct ptick_arena_slow_call *call,
                               const struct frame *frame) {
    const struct path *first = frame->node->path;
    for (const struct path *up = first->up; up && !first->shown.detached; up = up->up) {
        const struct path *path = ptick_tree_find(tree, KEY_PATH, first->key.probe, up);
        if (path && path != frame->path)
            add_shares(call, path, frame);
    }
}

/* What began inside the call and is still open has had all the time since. */
static void add_outliving_share(const struct recorder *recorder, struct ptick_arena_slow_call *call,
                                const struct frame *frame) {
    for (const struct frame *above = frame + 1; above <= recorder->top; above++) {
        if (ptick_frame_is_ghost(above))
            continue;
        uint64_t before = PTICK_MIN(above->origin - frame->origin, call->ticks);
        add_share(call, (struct ptick_share){above->node->shown.probe, 1, call->ticks - before});
        return;
    }
}

/* Callees that were cut from the tree are under the stand-in. */
static void find_shares(const struct recorder *recorder, struct ptick_arena_slow_call *call,
                        const struct frame *frame) {
    call->share_count = 0;
    if (!frame->path)
        return;
    add_outliving_share(recorder, call, frame);
    if (!frame->inside)
        return;
    add_shares(call, frame->path, frame);
    if (frame->path->stand_in && frame->path->stand_in != frame->path)
        add_shares(call, frame->path->stand_in, frame);
    if (frame->path != frame->node->path)
        add_earlier_shares(&recorder->tree, call, frame);
}

/* Durations that rise for ever would make every call one of the slowest. So stacks are rationed,
 * but a call that is clearly slower than any with a stack always gets one. The ration is a debt:
 * each stack moves `stacks_paid_until_ns` on by the running time that pays for it. */
static void take_stack(struct recorder *recorder, struct local *local,
                       struct ptick_arena_slow_call *call) {
    uint64_t now = ptick_read_clock(CLOCK_MONOTONIC);
    uint64_t paid_until = PTICK_MAX(recorder->stacks_paid_until_ns, now);
    bool affordable = paid_until - now < (uint64_t)STACK_ALLOWANCE_NS * STACK_TIME_SHARE;
    if (!affordable && call->ticks < local->longest_with_stack + local->longest_with_stack / 4)
        return;
    if (!stack_of(call))
        return;
    struct pause pause = ptick_pause_begin();
    bool taken = ptick_stack_take(call->stack);
    ptick_count_pause(pause);
    if (!taken)
        return;
    local->longest_with_stack = PTICK_MAX(local->longest_with_stack, call->ticks);
    uint64_t cost = PTICK_MIN(ptick_read_clock(CLOCK_MONOTONIC) - now, STACK_ALLOWANCE_NS / 10);
    if (affordable)
        recorder->stacks_paid_until_ns = paid_until + cost * STACK_TIME_SHARE;
}

/* The calls of the probe that this thread has begun, less those that are still open around this
 * one. So a call comes after the recursive ones inside it. 0 if counting would take long: each
 * return of a deep recursion is a new slowest call, and would walk the whole stack again. */
static uint64_t ordinal_of(const struct recorder *recorder, const struct outcome *outcome) {
    const struct local *local = outcome->node->local;
    bool is_recursive = outcome->node->path->shown.recursive;
    if (local->node_count > MOST_ORDINAL_STEPS ||
        (is_recursive && recorder->top - recorder->root > MOST_ORDINAL_STEPS))
        return 0;
    uint64_t ordinal = 0;
    for (const struct node *node = local->nodes; node; node = node->next_of_probe)
        ordinal += node->shown.begun - node->shown.adopted + node->shown.untimed;
    for (const struct frame *frame = recorder->top; is_recursive && frame > recorder->root; frame--)
        ordinal -= frame != outcome->frame && frame->node->local == local;
    return ordinal;
}

static void describe(const struct recorder *recorder, const struct outcome *outcome,
                     struct ptick_arena_slow_call *call) {
    const struct node *node = outcome->node;
    call->path = node->path->number;
    call->tid = recorder->tree.thread->tid;
    call->site = (struct ptick_arena_place){node->shown.site_offset, node->shown.site_object};
    call->start = outcome->frame->start;
    call->ticks = outcome->ticks;
    call->self = outcome->self;
    call->result = outcome->result;
    call->ordinal = outcome->ordinal ? outcome->ordinal : ordinal_of(recorder, outcome);
    if (ptick_node_probe(node)->id.kind == PTICK_KIND_FUNCTION)
        memcpy(call->args, outcome->frame->args, sizeof call->args);
    ptick_readings_keep(&call->readings, outcome->readings);
    find_shares(recorder, call, outcome->frame);
    if (call->stack)
        call->stack->depth = 0;
}

static void keep_captures(const struct recorder *recorder, const struct outcome *outcome,
                          const struct ptick_arena_capture *texts,
                          struct ptick_arena_slow_call *call) {
    const struct probe *probe = ptick_node_probe(outcome->node)->base;
    ptick_capture_list_clear(call->captures);
    if (outcome->key)
        ptick_capture_list_add_number(&call->captures, "key", (int64_t)*outcome->key);
    ptick_capture_list_add_all(&call->captures, texts);
    if (probe->id.via == PTICK_VIA_NONE) /* it is neither a function nor of static probes */
        return;
    PTICK_EACH (rule, &probe->captures)
        if (!texts && (*rule)->source != PTICK_CAPTURE_RESULT)
            ptick_captures_note_lost();
    ptick_capture_list_read(&call->captures, recorder, probe,
                            (struct call_values){.result = &outcome->result});
}

/* Fill an entry, which may be NULL, and close it. */
static void copy_call(struct ptick_arena_slow_call *call, const struct ptick_arena_slow_call *from,
                      const struct path *path) {
    if (!call)
        return;
    size_t first = offsetof(struct ptick_arena_slow_call, tid);
    size_t end = offsetof(struct ptick_arena_slow_call, readings);
    memcpy((char *)call + first, (const char *)from + first, end - first);
    call->path = path->number;
    call->ordinal = from->ordinal;
    ptick_readings_keep(&call->readings,
                        from->readings && from->readings->present ? from->readings : NULL);
    if (from->stack && from->stack->depth && stack_of(call))
        *call->stack = *from->stack;
    else if (call->stack)
        call->stack->depth = 0;
    ptick_capture_list_clear(call->captures);
    ptick_capture_list_add_all(&call->captures, from->captures);
    call->version++;
}

void ptick_slowest_offer(struct recorder *recorder, const struct outcome *outcome) {
    struct node *node = outcome->node;
    struct tree *tree = &recorder->tree;
    uint64_t deadline_ns = ptick_node_probe(node)->base->deadline_ns;
    bool is_miss = deadline_ns && outcome->ticks > ptick_ticks_in(deadline_ns);
    node->shown.missed += is_miss;
    const struct ptick_arena_capture *texts = outcome->captures;
    if (!texts && recorder->capture_slots)
        texts = ptick_captures_end(recorder, ptick_node_probe(node), outcome->frame->start);
    struct ptick_arena_slow_call *slowest = open_slowest(tree, node->local, outcome->ticks);
    struct ptick_arena_slow_call *miss = is_miss ? open_miss(tree, node->local) : NULL;
    struct ptick_arena_slow_call *recent = open_recent(tree, node->local, outcome->ticks);
    struct ptick_arena_slow_call *first = slowest ? slowest : miss ? miss : recent;
    if (!first)
        return;
    describe(recorder, outcome, first);
    keep_captures(recorder, outcome, texts, first);
    ptick_title_refresh();
    if (ptick_config.settings.stacks && !outcome->is_elsewhere &&
        (first != recent || outcome->ticks > ptick_ticks_in(RECENT_STACK_NS)))
        take_stack(recorder, node->local, first);
    first->version++;
    copy_call(miss == first ? NULL : miss, first, node->path);
    copy_call(recent == first ? NULL : recent, first, node->path);
}

static bool is_of(const struct ptick_arena_slow_call *call, const struct node *node) {
    return call && call->path == node->path->number;
}

void ptick_slowest_move(struct tree *into, const struct node *counterpart,
                        const struct node *node) {
    const struct local *from = node->local;
    struct local *to = counterpart->local;
    for (uint32_t i = 0; i < from->slow_count; i++) {
        const struct ptick_arena_slow_call *call = from->slow_calls[i];
        if (is_of(call, node))
            copy_call(open_slowest(into, to, call->ticks), call, counterpart->path);
    }
    if (is_of(from->recent, node) && from->interval == ptick_image->interval)
        copy_call(open_recent(into, to, from->recent->ticks), from->recent, counterpart->path);
    uint64_t kept = PTICK_MIN(from->miss_count, (uint64_t)PTICK_MISSES_KEPT);
    for (uint64_t i = from->miss_count - kept; i < from->miss_count; i++) {
        const struct ptick_arena_slow_call *call = from->misses[i % PTICK_MISSES_KEPT];
        if (is_of(call, node))
            copy_call(open_miss(into, to), call, counterpart->path);
    }
}
