#include "preload/record/tree.h"

#include "core/base/invariant.h"
#include "preload/probe/arena.h"
#include "preload/probe/objects.h"
#include "preload/record/hist.h"
#include "preload/support/keep.h"
#include "preload/support/stubs.h"

#define FIRST_BUCKETS 256
#define MOST_BUCKETS ((size_t)1 << 22)
#define FEWEST_KEYS_FOR_SLABS 1024
#define SLAB_SIZE 16384
#define LINE 64

bool ptick_tree_init(struct tree *tree) {
    struct ptick_arena_thread *thread = ptick_arena_alloc(sizeof *thread, NEED_TIMING);
    struct key **buckets = thread ? ptick_keep(FIRST_BUCKETS * sizeof(struct key *)) : NULL;
    if (!buckets)
        return false;
    *tree = (struct tree){.buckets = buckets,
                          .mask = (FIRST_BUCKETS - 1) * sizeof(struct key *),
                          .thread = thread,
                          .paths_end = &thread->paths,
                          .nodes_end = &thread->nodes};
    thread->generation = ptick_image->control / PTICK_GENERATION;
    ptick_arena_publish(&ptick_image->threads, &thread->item);
    return true;
}

static void link_key(struct tree *tree, struct key *key) {
    struct key **bucket = ptick_tree_bucket(tree, key->site, key->probe, key->parent);
    key->collision = *bucket;
    PTICK_STORE_RELEASE(*bucket, key);
}

/* A signal handler that never returns may cut this short. That loses keys, which are then made
 * again, but leaves nothing dangling. */
static void grow(struct tree *tree, size_t old_count) {
    struct key **old = tree->buckets, **buckets = ptick_keep(4 * old_count * sizeof(struct key *));
    if (!buckets)
        return;
    PTICK_STORE_RELEASE(tree->buckets, buckets);
    PTICK_STORE_RELEASE(tree->mask, (4 * old_count - 1) * sizeof(struct key *));
    for (size_t i = 0; i < old_count; i++) {
        for (struct key *key = old[i], *next; key; key = next) {
            next = key->collision;
            link_key(tree, key);
        }
    }
}

void ptick_tree_insert(struct tree *tree, struct key *key) {
    PTICK_ASSERT(!ptick_tree_find(tree, key->site, key->probe, key->parent));
    size_t bucket_count = tree->mask / sizeof(struct key *) + 1;
    if (++tree->count == bucket_count / 2 && bucket_count < MOST_BUCKETS) {
        struct pause pause = ptick_pause_begin();
        grow(tree, bucket_count);
        ptick_count_pause(pause);
    }
    link_key(tree, key);
}

/* Nodes that are made together are used together. So a large tree keeps them in pages of their own,
 * and far fewer calls miss the TLB. */
static void *take_room(struct tree *tree, size_t size, enum need need) {
    size = ptick_round_up(size, LINE);
    if (tree->count < FEWEST_KEYS_FOR_SLABS || !ptick_arena_has_room(need))
        return ptick_arena_alloc(size, need);
    if (tree->slab_size < size) {
        PTICK_STORE_RELEASE(tree->slab_size, 0);
        if (!(tree->slab = ptick_arena_alloc(SLAB_SIZE, need)))
            return ptick_arena_alloc(size, need);
        PTICK_STORE_RELEASE(tree->slab_size, SLAB_SIZE);
    }
    PTICK_STORE_RELEASE(tree->slab_size, tree->slab_size - size);
    atomic_signal_fence(memory_order_seq_cst);
    return tree->slab + tree->slab_size;
}

bool ptick_path_encloses(const struct path *parent, const struct probe *probe) {
    for (; parent->up; parent = parent->up)
        if (((const struct probe *)parent->key.probe)->base == probe->base)
            return true;
    return false;
}

/* Readers number paths by their place in the list. A count kept beside the list would get out of
 * step if a signal handler jumped out between the two updates, so this asks the last path. */
static uint32_t next_number(const struct tree *tree) {
    if (tree->paths_end == &tree->thread->paths)
        return 1;
    return PTICK_CONTAINER(tree->paths_end, struct path, shown.next)->number + 1;
}

static struct path *add_path(struct tree *tree, struct key key, struct path *up,
                             struct ptick_arena_path shown, enum need need) {
    const struct ptick_arena_probe *published = ptick_probe_publish((struct probe *)key.probe);
    struct path *path = published ? take_room(tree, sizeof *path, need) : NULL;
    if (!path)
        return NULL;
    *path = (struct path){.key = key, .up = up, .number = next_number(tree), .shown = shown};
    PTICK_ASSERT(up->number < path->number && !up->shown.detached);
    PTICK_ASSERT(!(shown.recursive && up->shown.recursive));
    path->shown.parent = up->number;
    path->shown.probe = published->item.number;
    PTICK_STORE_RELEASE(*tree->paths_end, &path->shown);
    PTICK_STORE_RELEASE(tree->paths_end, &path->shown.next);
    ptick_tree_insert(tree, &path->key);
    return path;
}

struct path *ptick_tree_path(struct tree *tree, struct path *parent, struct probe *probe) {
    if (parent->shown.detached)
        return NULL;
    struct path *path = ptick_tree_find(tree, KEY_PATH, probe, parent);
    if (path)
        return path;
    bool recursive = ptick_path_encloses(parent, probe);
    if (recursive && parent->shown.recursive)
        return ptick_tree_path(tree, parent->up, probe);
    return add_path(tree, (struct key){NULL, KEY_PATH, probe, parent}, parent,
                    (struct ptick_arena_path){.recursive = recursive},
                    parent->up ? NEED_PATH : NEED_TIMING);
}

struct path *ptick_tree_detached_path(struct tree *tree, struct probe *probe, bool recursive) {
    struct key key = {NULL, KEY_PATH, probe, recursive ? probe : NULL};
    struct path *path = ptick_tree_find(tree, key.site, key.probe, key.parent);
    if (path)
        return path;
    path =
        add_path(tree, key, &tree->root,
                 (struct ptick_arena_path){.recursive = recursive, .detached = true}, NEED_TIMING);
    if (path)
        path->stand_in = path;
    return path;
}

static struct local *local_of(struct tree *tree, struct probe *probe) {
    struct local *local = ptick_tree_find(tree, KEY_LOCAL, probe, NULL);
    if (local)
        return local;
    uint32_t room = (uint32_t)ptick_config.settings.slowest;
    local = ptick_keep(sizeof *local + room * sizeof(struct ptick_arena_slow_call *));
    if (local) {
        local->slow_room = room;
        local->key = (struct key){NULL, KEY_LOCAL, probe, NULL};
        ptick_tree_insert(tree, &local->key);
    }
    return local;
}

struct node *ptick_tree_node(struct tree *tree, uintptr_t site, struct path *parent,
                             struct path *path) {
    struct probe *probe = (struct probe *)path->key.probe;
    PTICK_ASSERT(parent->shown.detached == path->shown.detached);
    const void *filed_under =
        path->shown.detached ? ptick_cut_key(parent, path->shown.recursive) : parent;
    struct node *node = ptick_tree_find(tree, site, probe, filed_under);
    if (node)
        return node;
    struct local *local = local_of(tree, probe);
    node = local ? take_room(tree, sizeof *node, path->up->up ? NEED_PATH : NEED_TIMING) : NULL;
    if (!node)
        return NULL;
    node->key = (struct key){NULL, site, probe, filed_under};
    node->path = path;
    node->local = local;
    node->return_to = ptick_real_return(ptick_node_site(node));
    node->after_begin = node->after_end = node;
    node->is_cut = path->shown.detached;
    node->shown.base_index = probe->base->index;
    node->shown.probe = path->shown.probe;
    node->shown.path = path->number;
    node->shown.weight = site & SITE_SAMPLED ? ptick_sample_period(probe) : 1;
    if (ptick_node_site(node) && !ptick_is_stub(ptick_node_site(node))) {
        struct ptick_arena_place place = ptick_place_of(node->return_to);
        node->shown.site_offset = place.offset;
        node->shown.site_object = place.object;
    }
    tree->node_count += !path->shown.detached;
    local->node_count++;
    parent->callee_bits |= ptick_callee_bit(site, probe);
    node->next_callee = parent->callees;
    PTICK_STORE_RELEASE(parent->callees, node);
    node->next_of_probe = local->nodes;
    PTICK_STORE_RELEASE(local->nodes, node);
    PTICK_STORE_RELEASE(*tree->nodes_end, &node->shown);
    PTICK_STORE_RELEASE(tree->nodes_end, &node->shown.next);
    ptick_tree_insert(tree, &node->key);
    return node;
}

struct node *ptick_tree_root_node(struct tree *tree, struct probe *probe, uintptr_t site_flags) {
    struct node *node = ptick_tree_find(tree, site_flags, probe, &tree->root);
    if (node)
        return node;
    struct path *path = ptick_tree_path(tree, &tree->root, probe);
    return path ? ptick_tree_node(tree, site_flags, &tree->root, path) : NULL;
}

struct node *ptick_tree_ghost(struct tree *tree, uintptr_t site, struct probe *probe) {
    struct node *node = ptick_tree_find(tree, site | SITE_GHOST, probe, NULL);
    if (!node && (node = ptick_keep(sizeof *node))) {
        node->key = (struct key){NULL, site | SITE_GHOST, probe, NULL};
        node->return_to = ptick_real_return(site);
        ptick_tree_insert(tree, &node->key);
    }
    return node;
}

struct ptick_arena_series *ptick_node_series(struct node *node, uint32_t measure) {
    struct ptick_arena_series **link = &node->shown.series;
    while (*link && (*link)->measure != measure)
        link = &(*link)->next;
    struct ptick_arena_series *series = *link;
    if (!series && (series = ptick_arena_alloc(sizeof *series, NEED_DETAIL))) {
        series->measure = measure;
        PTICK_STORE_RELEASE(*link, series);
    }
    return series;
}

void ptick_node_clear(struct node *node) {
    struct ptick_arena_node *shown = &node->shown;
    ptick_node_close_quick_path(node);
    if (shown->begun) {
        shown->begun = 0;
        ptick_live_hist_clear(&shown->time);
        for (struct ptick_arena_series *series = shown->series; series; series = series->next) {
            ptick_live_hist_clear(&series->rises);
            ptick_live_hist_clear(&series->falls);
        }
    }
    shown->abandoned = shown->untimed = shown->unmatched = shown->adopted = shown->missed = 0;
    shown->self = shown->value = 0;
    node->share_calls = node->share_ticks = 0;
    node->local->slow_count = 0;
    node->local->threshold = node->local->recent_threshold = node->local->miss_count = 0;
}

void ptick_tree_clear(struct tree *tree) {
    PTICK_EACH_NODE (node, tree)
        ptick_node_clear(node);
    for (struct ptick_arena_slow_call *call = tree->thread->slow_calls; call; call = call->next)
        call->path = 0;
    for (struct ptick_arena_slow_call *call = tree->thread->misses; call; call = call->next)
        call->path = 0;
}
