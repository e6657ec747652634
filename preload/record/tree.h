/* tree.h: one thread's call tree, and the table that finds things in it.
 *
 * Each call needs the histogram for its place in the tree, a stub to return through, and the place
 * for its callees. All of that is in one node, which one lookup by (call site, probe, enclosing
 * path) finds. A path is a probe under its enclosing probes; it has a node for each call site.
 * The same table holds the thread's other things, under the KEY_ values in place of a site.
 *
 * Recursion would make a path for each depth. So a recursive call goes under the last path that is
 * not recursive. A call that gets no path (cut.h) goes to a detached stand-in for its probe.
 *
 * Invariants:
 * - Only its owner adds to a tree. Readers follow the `shown` parts at any time, from another
 *   process too, so those are complete before they are linked, and are never moved or freed.
 * - Paths are numbered from 1 in the order of their list, and a parent comes before its children.
 * - A recursive path has no recursive child, and a detached one no child path at all.
 * - A key is in the table once.
 *
 * Everything here is safe on the hot path, and returns NULL when memory has run out. */
#pragma once

#include "preload/probe/config.h"
#include "preload/probe/probe.h"

/* One call in this many is weighed by --budget, and is timed once it has throttled a function. */
#define BUDGET_PERIOD 64

/* One call in this many of a probe's is timed; 0 for none. */
static inline uint32_t ptick_sample_period(const struct probe *probe) {
    if (ptick_config.sample == 1 && probe->base->throttle.step != STEP_NONE)
        return BUDGET_PERIOD;
    return ptick_config.sample;
}

/* The start of everything in the table. */
struct key {
    struct key *collision;
    uintptr_t site; /* a return address, or one of the KEY_ values */
    const void *probe, *parent;
};

enum { KEY_PATH = 1, KEY_LOCAL, KEY_MARKER, KEY_FUNCTION, KEY_SPLIT };

/* Added to the site of nodes that only a sampled call, or a ghost, may find. */
#define SITE_SAMPLED ((uintptr_t)1 << 63)
#define SITE_GHOST ((uintptr_t)1 << 62)

#define KEY_MULTIPLIER 0x61c88647 /* 2^32 times (2 - the golden ratio) */
#define KEY_SHIFT 16

struct path {
    struct key key;
    struct path *up;          /* NULL for the root */
    struct node *callees;     /* the nodes that have this as their key's parent */
    uint64_t callee_bits;     /* the ptick_callee_bit of each */
    struct path *stand_in;    /* the detached path of its probe, once a callee was cut */
    struct path *counterpart; /* in the tree that this one is being retired into */
    uint32_t number;
    struct ptick_arena_path shown;
};

/* What is local to a thread about one probe, on whichever path it is called. */
struct local {
    struct key key;
    uint64_t first_called; /* these two are for --sample: see outcome.c */
    uint32_t first_calls;
    uint32_t slow_count; /* how many of `slow_calls` are in use */
    uint64_t threshold;  /* a longer call is one of the slowest */
    uint64_t longest_with_stack;
    struct node *nodes; /* all of the probe's */
    size_t node_count;

    /* The slowest call of the collector's current interval, and of the one before, which it may
     * still be reading. `recent_threshold` holds only while `interval` is the image's. */
    uint32_t interval;
    uint32_t slow_room; /* the length of `slow_calls`: --slowest may change with the next attach */
    uint64_t recent_threshold;
    struct ptick_arena_slow_call *recent, *previous;

    uint64_t miss_count;                   /* since the last reset */
    struct ptick_arena_slow_call **misses; /* a ring of PTICK_MISSES_KEPT, made on first need */

    struct ptick_arena_slow_call *slow_calls[];
};

/* A call that is like earlier ones touches only the first three cache lines: see quick.h.
 *
 * A ghost is a node for calls that are followed to their end but not recorded. It is outside the
 * tree, and has no `path`. */
struct node {
    struct key key;
    struct path *path;
    uintptr_t stub; /* for hooked calls from this site to return through; tail calls need none */
    uint64_t reach; /* `verified`, or 1 for tail calls; 0 if the quick path may not begin any */
    /* Which call began next, the last time that one of these began or ended. Only guesses. */
    struct node *after_begin, *after_end;
    /* Its calls inside the enclosing call that began at `caller_start`. */
    uint64_t share_calls, share_ticks, caller_start;
    struct ptick_arena_node shown;

    int32_t skip;      /* calls to count before the next one is timed; in the line of `untimed` */
    bool is_cut;       /* its path is detached */
    bool is_quick;     /* its calls need only a begin and an end */
    bool can_suspend;  /* a scope in a coroutine has come this way */
    uint64_t verified; /* the farthest up the stack that an enclosing frame was seen live */
    struct node *next_callee, *next_of_probe;
    struct local *local;
    const struct hook *hook; /* the latest to come this way; NULL for markers */
    uintptr_t return_to;     /* the real return address */
};

struct tree {
    struct key **buckets;
    uintptr_t mask; /* in bytes */
    size_t count, node_count;
    char *slab; /* room for the next nodes and paths, which fill it from its end */
    size_t slab_size;
    struct ptick_arena_thread *thread;
    struct ptick_arena_path **paths_end;
    struct ptick_arena_node **nodes_end;
    struct path root;
};

#define PTICK_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define PTICK_EACH_NODE(item, tree)                                                                \
    for (struct node *item = ptick_node_of((tree)->thread->nodes); item;                           \
         item = ptick_node_of(item->shown.next))

static inline struct node *ptick_node_of(struct ptick_arena_node *shown) {
    return shown ? PTICK_CONTAINER(shown, struct node, shown) : NULL;
}

static inline struct probe *ptick_node_probe(const struct node *node) {
    return (struct probe *)node->key.probe;
}

static inline uintptr_t ptick_node_site(const struct node *node) {
    return node->key.site & ~(SITE_SAMPLED | SITE_GHOST);
}

static inline uintptr_t ptick_key_hash(uintptr_t site, const void *probe, const void *parent) {
    return (site + (uintptr_t)probe + (uintptr_t)parent) * KEY_MULTIPLIER >> KEY_SHIFT;
}

/* A path that lacks this bit has no such callee, which spares a search of the table. */
static inline uint64_t ptick_callee_bit(uintptr_t site, const void *probe) {
    return (uint64_t)1 << (ptick_key_hash(site, probe, NULL) >> 10) % 64;
}

static inline struct key **ptick_tree_bucket(const struct tree *tree, uintptr_t site,
                                             const void *probe, const void *parent) {
    return (struct key **)((char *)tree->buckets +
                           (ptick_key_hash(site, probe, parent) & tree->mask));
}

static inline bool ptick_key_is(const struct key *key, uintptr_t site, const void *probe,
                                const void *parent) {
    return PTICK_LIKELY(key->site == site) && PTICK_LIKELY(key->probe == probe) &&
           PTICK_LIKELY(key->parent == parent);
}

static inline void *ptick_tree_find(const struct tree *tree, uintptr_t site, const void *probe,
                                    const void *parent) {
    struct key *key = *ptick_tree_bucket(tree, site, probe, parent);
    while (key && !ptick_key_is(key, site, probe, parent))
        key = key->collision;
    return key;
}

/* Also lists its thread in the image. */
bool ptick_tree_init(struct tree *tree);

/* The key must be filled in. */
void ptick_tree_insert(struct tree *tree, struct key *key);

/* Whether a call of `probe` under `parent` is recursive. Means nothing under a detached path. */
bool ptick_path_encloses(const struct path *parent, const struct probe *probe);

/* The path of a call of `probe` under `parent`. NULL also if `parent` is detached. */
struct path *ptick_tree_path(struct tree *tree, struct path *parent, struct probe *probe);

/* The stand-in for paths that there is no room for. */
struct path *ptick_tree_detached_path(struct tree *tree, struct probe *probe, bool recursive);

/* What a node has as its key's parent. That of a cut call is no path's address, so that looking for
 * a node in the tree never finds it. It tells whether the call is recursive, as its path cannot. */
static inline const void *ptick_cut_key(const struct path *parent, bool is_recursive) {
    return (const char *)parent + 1 + is_recursive;
}

/* The node for calls from `site` on `path`, made under `parent`. Both are detached or neither. */
struct node *ptick_tree_node(struct tree *tree, uintptr_t site, struct path *parent,
                             struct path *path);

/* The node for what has no call site or no place in the tree: untimed calls, spans, counters. */
struct node *ptick_tree_root_node(struct tree *tree, struct probe *probe, uintptr_t site_flags);

struct node *ptick_tree_ghost(struct tree *tree, uintptr_t site, struct probe *probe);

struct ptick_arena_series *ptick_node_series(struct node *node, uint32_t measure);

/* Send the node's next calls to the matcher, which decides again. Any thread may do this. */
static inline void ptick_node_close_quick_path(struct node *node) {
    node->is_quick = false;
    node->reach = node->shown.quiet_below = 0;
}

/* Forget the numbers, and keep the shape for next time. */
void ptick_node_clear(struct node *node);
void ptick_tree_clear(struct tree *tree);
