/* Invariants:
 * - Above a frame with a detached path, all frames have one.
 * - A cut call is recursive exactly if its probe is open below it, or totals would count twice. */
#include "preload/record/cut.h"

#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/support/bytes.h"
#include "preload/support/keep.h"

/* The allowance starts at, and saves up to, a node for each so many bytes of --memory-limit. */
#define LIMIT_PER_SPARE_NODE 16384
/* A further node takes this much time for each that there is, so that the tree grows with the
 * square root of the time, and a program's late phases still find room. */
#define WAIT_PER_NODE_NS 8
/* --budget is charged only with calls. But a node is made, read at each interval, saved and shown,
 * which costs as much as a hundred of those. So the tree then starts smaller, and grows slower. */
#define THRIFT 8
#define WAITS_IN_A_LONG_CALL 4
#define REFUSALS_PER_CHECK 256

static size_t thrift(void) {
    return ptick_config.settings.budget ? THRIFT : 1;
}

static size_t most_spare_nodes(void) {
    return ptick_config.settings.memory_limit / LIMIT_PER_SPARE_NODE / thrift();
}

static uint64_t wait_for_a_node(const struct recorder *recorder) {
    size_t nodes = PTICK_MAX(recorder->tree.node_count, most_spare_nodes());
    return ptick_ticks_in(nodes * WAIT_PER_NODE_NS * thrift()) + 1;
}

void ptick_cut_check(struct recorder *recorder) {
    struct cut *cut = &recorder->cut;
    size_t nodes = recorder->tree.node_count;
    if (!cut->paid_until) {
        cut->nodes_paid = most_spare_nodes();
        cut->paid_until = ptick_now();
    }
    if (nodes >= cut->nodes_paid) {
        uint64_t wait = wait_for_a_node(recorder), now = ptick_now();
        uint64_t earned = now > cut->paid_until ? (now - cut->paid_until) / wait : 0;
        cut->paid_until += earned * wait;
        cut->nodes_paid = PTICK_MIN(cut->nodes_paid + earned, nodes + most_spare_nodes());
        cut->longest = WAITS_IN_A_LONG_CALL * wait;
    }
    cut->must_cut = nodes >= cut->nodes_paid || !ptick_arena_has_room(NEED_PATH);
    if (!ptick_arena_has_room(NEED_PATH))
        cut->longest = UINT64_MAX - 1;
}

static bool make_room_for_depth(struct cut *cut, uint32_t index) {
    uint32_t count = 2 * index + 64, *depths = ptick_keep(count * sizeof *depths);
    if (!depths)
        return false;
    memcpy(depths, cut->depths, cut->depth_count * sizeof *depths);
    PTICK_STORE_RELEASE(cut->depths, depths);
    PTICK_STORE_RELEASE(cut->depth_count, count);
    return true;
}

/* Nothing clears a depth when its call ends. So it holds only if that frame is still the probe's.
 */
static inline bool is_noted(const struct recorder *recorder, const struct frame *top,
                            uint32_t index) {
    uint32_t depth = index < recorder->cut.depth_count ? recorder->cut.depths[index] : 0;
    const struct frame *frame = recorder->root + depth;
    return depth && frame <= top && frame->node->shown.base_index == index && frame->node->path;
}

/* Whether a probe is open at or below a frame. If not, it is noted as open in the next one. */
static inline bool note(struct recorder *recorder, const struct frame *top, uint32_t index) {
    struct cut *cut = &recorder->cut;
    if (is_noted(recorder, top, index))
        return true;
    if (PTICK_LIKELY(index < cut->depth_count) || make_room_for_depth(cut, index))
        cut->depths[index] = (uint32_t)(top + 1 - recorder->root);
    return false;
}

/* Calls in the tree do not pay for this: their frames are noted only here, those that have begun
 * since the last time. */
static void note_frames(struct recorder *recorder, const struct frame *top) {
    const struct frame *frame = top;
    while (frame > recorder->root && frame->start >= recorder->cut.noted_until)
        frame--;
    for (; frame < top; frame++)
        if (frame[1].node->path)
            note(recorder, frame, frame[1].node->shown.base_index);
    recorder->cut.noted_until = top->start;
}

static inline struct node *find(const struct tree *tree, struct node *guess, uintptr_t site,
                                const struct probe *probe, const void *parent) {
    return ptick_key_is(&guess->key, site, probe, parent)
               ? guess
               : ptick_tree_find(tree, site, probe, parent);
}

struct node *ptick_cut_find(struct recorder *recorder, uintptr_t site, const struct probe *probe,
                            struct node *guess) {
    const struct frame *top = recorder->top;
    const struct path *parent = top->path;
    struct cut *cut = &recorder->cut;
    if (!cut->must_cut)
        return find(&recorder->tree, guess, site, probe, parent);
    /* If the guess is filed under the top frame's path, that is detached, and need not be read. */
    bool is_in_tree = (uintptr_t)guess->key.parent - (uintptr_t)ptick_cut_key(parent, false) > 1 &&
                      parent->stand_in != parent;
    if (is_in_tree) {
        struct node *placed = parent->callee_bits & ptick_callee_bit(site, probe)
                                  ? find(&recorder->tree, guess, site, probe, parent)
                                  : NULL;
        if (placed || !(parent = parent->stand_in))
            return placed;
    }
    if (is_in_tree || !cut->notes_keep_up)
        note_frames(recorder, top);
    cut->notes_keep_up = true;
    uint32_t index = guess->key.probe == probe ? guess->shown.base_index : probe->base->index;
    return find(&recorder->tree, guess, site, probe,
                ptick_cut_key(parent, note(recorder, top, index)));
}

static struct path *detached_path(struct recorder *recorder, const struct frame *caller,
                                  struct probe *probe) {
    note_frames(recorder, caller);
    bool recursive = is_noted(recorder, caller, probe->base->index);
    return ptick_tree_detached_path(&recorder->tree, probe, recursive);
}

static struct node *node_in_tree(struct tree *tree, struct path *parent, uintptr_t site,
                                 struct probe *probe) {
    struct path *path = ptick_tree_path(tree, parent, probe);
    return path ? ptick_tree_node(tree, site, parent, path) : NULL;
}

static bool place_frame(struct recorder *recorder, struct frame *frame) {
    struct node *old = frame->node;
    if (!old->path) {
        frame->path = frame[-1].path;
        return true;
    }
    struct node *node =
        node_in_tree(&recorder->tree, frame[-1].path, old->key.site, ptick_node_probe(old));
    if (!node)
        return false;
    node->hook = old->hook;
    node->can_suspend |= old->can_suspend;
    old->shown.begun--;
    node->shown.begun++;
    if (!node->path->stand_in) /* its callees so far are there */
        node->path->stand_in = frame->path;
    frame->node = node;
    frame->path = node->path;
    return true;
}

bool ptick_cut_place(struct recorder *recorder, struct frame *frame) {
    struct frame *placed = frame;
    while (placed->path->shown.detached)
        placed--;
    while (placed < frame)
        if (!place_frame(recorder, ++placed))
            return false;
    return true;
}

/* If so, the caller is in the tree now. */
static bool may_grow(struct recorder *recorder, struct frame *caller) {
    struct cut *cut = &recorder->cut;
    if (cut->must_cut ? ++cut->refusals % REFUSALS_PER_CHECK == 0
                      : recorder->tree.node_count >= cut->nodes_paid)
        ptick_cut_check(recorder);
    if (cut->must_cut && caller->path->up)
        return false;
    return ptick_cut_place(recorder, caller);
}

struct path *ptick_cut_path(struct recorder *recorder, struct frame *caller, struct probe *probe) {
    struct path *path = ptick_tree_path(&recorder->tree, caller->path, probe);
    return path ? path : detached_path(recorder, caller, probe);
}

struct node *ptick_cut_new_node(struct recorder *recorder, struct frame *caller, uintptr_t site,
                                struct probe *probe) {
    struct tree *tree = &recorder->tree;
    if (may_grow(recorder, caller)) {
        struct node *node = node_in_tree(tree, caller->path, site, probe);
        if (node || !caller->path->up)
            return node;
        ptick_cut_check(recorder);
    }
    struct path *parent = caller->path, *path = detached_path(recorder, caller, probe);
    if (!parent->up)
        return NULL;
    if (!parent->stand_in)
        parent->stand_in = ptick_tree_detached_path(tree, (struct probe *)parent->key.probe,
                                                    parent->shown.recursive);
    return path && parent->stand_in ? ptick_tree_node(tree, site, parent->stand_in, path) : NULL;
}
