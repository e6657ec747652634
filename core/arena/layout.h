/* layout.h: where a running process keeps its numbers. The preload writes, snapshot.h reads.
 *
 * An arena is a sparse memfd. A process maps it a chunk at a time, so that its address space
 * follows its use, and lists the chunks in its image. Pointers in here are addresses in that
 * process: the hot path follows them as they are, and readers translate them by the chunk list.
 *
 * Nothing is ever moved or freed, and an item is complete before it is linked. So a reader needs
 * no lock, and the arena is consistent wherever its process dies. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/profile/record.h"

#define PTICK_ARENA_MAGIC 0x616e6572616b6370 /* "pckarena" */
#define PTICK_ARENA_OWNER 64                 /* the offset of the first image */
#define PTICK_ARENA_CHUNKS 64
#define PTICK_THREAD_NAME_SIZE 16
#define PTICK_TITLE_SIZE 96
#define PTICK_MEASURES_MAX 32
#define PTICK_SHARES 8
#define PTICK_STACK_DEPTH 64

struct ptick_arena {
    uint64_t magic;
    _Atomic uint64_t claimed;      /* bytes that images have taken for chunks */
    _Atomic uint64_t newest_guest; /* an offset, or 0 */
};

/* The start of every item that an image lists. Items are numbered from 1 in each list, and refer
 * to each other by number; 0 is none. */
struct ptick_arena_item {
    struct ptick_arena_item *next;
    uint32_t number;
};

/* Any thread may add to it. Newest first. */
struct ptick_arena_list {
    struct ptick_arena_item *_Atomic newest;
    _Atomic uint32_t count;
};

struct ptick_arena_probe {
    struct ptick_arena_item item;
    const char *name, *labels[PTICK_LABELS];
    uint8_t kind, via, once;
    uint8_t own;  /* ptick measures itself with it, and a reader leaves it out */
    uint8_t idle; /* enum ptick_idle */
    /* Calls that there was no room for a node for: PTICK_SPILL_BITS of count, under the low bits
     * of their generation. */
    _Atomic uint64_t spilled;
    uint64_t deadline_ns;
    struct ptick_hooked hooked;
    struct ptick_throttled throttled;
};

#define PTICK_SPILL_BITS 48

struct ptick_arena_object {
    struct ptick_arena_item item;
    const char *path, *build_id;
    const char *name; /* optional; since layout 3 */
};

struct ptick_arena_place {
    uint64_t offset; /* 0 with no object: no place */
    uint32_t object;
};

struct ptick_arena_hook {
    struct ptick_arena_item item;
    const char *pattern;
    uint32_t entries, imports;
    uint8_t called;
};

struct ptick_arena_refusal {
    struct ptick_arena_item item;
    const char *name, *object, *why;
    uint32_t hook;
    uint8_t fallback;
};

/* A loss that the hot path does not count. */
struct ptick_arena_loss {
    struct ptick_arena_item item;
    const char *subject; /* optional */
    uint32_t code;       /* 0 in layout 1, where the subject is a sentence and nothing follows */
    const char *detail;  /* optional */
};

/* The name of a measure. */
struct ptick_arena_text {
    struct ptick_arena_item item;
    const char *text;
    uint32_t measure;
};

struct ptick_arena_readings {
    uint32_t present; /* a bit a measure */
    int64_t values[PTICK_MEASURES_MAX];
};

struct ptick_arena_occurrence {
    struct ptick_arena_item item;
    uint32_t generation, probe, tid;
    char thread[PTICK_THREAD_NAME_SIZE];
    uint64_t start, ticks;
    struct ptick_arena_readings *readings; /* optional */
    _Atomic uint32_t version;              /* odd while it is rewritten */
};

#define PTICK_FRESH_VALUES 24
#define PTICK_LISTED_VALUES (16 * PTICK_FRESH_VALUES)
/* In the count of listed values: the last of them may be in its bucket already. */
#define PTICK_SORTING 0x8000

/* One store changes both. */
struct ptick_unsorted {
    _Alignas(4) uint16_t fresh;
    uint16_t listed;
};

/* A value is in one of three places, and moves on from each: fresh, listed, or counted in either
 * kind of page. preload/record/hist.c says why. */
struct ptick_arena_hist {
    uint64_t sum;
    struct ptick_unsorted unsorted;
    uint16_t sortings; /* rises when one begins */
    uint16_t list_room;
    uint16_t fresh[PTICK_FRESH_VALUES];
    uint16_t *list; /* optional; a longer one that replaces it starts with the same values */
    /* Of the values in pages, from PTICK_HIST_EXACT on. The others are known one by one. */
    uint64_t squares_low, squares_high;
    uint64_t inverted_min, max; /* inverted, so that zeros mean none */
    /* Optional. Each has PTICK_HIST_PAGES, which are NULL or have PTICK_HIST_PAGE_SIZE counts. */
    uint16_t **narrow_pages;
    uint64_t **wide_pages;
};

struct ptick_arena_series {
    struct ptick_arena_series *next;
    uint32_t measure;
    struct ptick_arena_hist rises, falls;
};

/* A thread's own lists follow. They are oldest first, and hold the reader's part of larger
 * structures of the preload. */

struct ptick_arena_path {
    struct ptick_arena_path *next;
    uint32_t parent, probe; /* paths are numbered by their place in the list */
    uint8_t recursive, detached;
};

/* Its calls are begun + untimed. Those begun that were neither timed nor abandoned are open. */
struct ptick_arena_node {
    /* Durations below this need only be added up. A collector zeroes it when an interval begins,
     * so that the preload looks at the node's next call. */
    uint32_t quiet_below;
    uint32_t base_index; /* of its probe, or of the one that that is a split row of */
    uint64_t begun;
    int64_t self;
    struct ptick_arena_hist time;
    uint64_t abandoned, unmatched;
    /* Calls that ended here but began in another node, perhaps on another thread. They count as
     * begun in both, and the reader takes them off the other. */
    uint64_t adopted;
    int64_t value;
    struct ptick_arena_series *series;
    struct ptick_arena_node *next;
    uint64_t site_offset; /* these two are a place */
    uint32_t site_object;
    uint32_t probe, path, weight;
    uint64_t missed; /* timed calls over the deadline */
    uint64_t untimed;
};

/* One level of a thread's shadow stack. `start` is set before `node`. */
struct ptick_arena_open_call {
    const struct ptick_arena_node *node; /* NULL above the top */
    uint64_t start;
};

#define PTICK_UNRECORDED_CALL ((const struct ptick_arena_node *)1)
#define PTICK_OPEN_CALLS_MAX 512 /* the outermost are shown */

/* A call that lasted PTICK_OVERDUE_NS or more, and is no longer among its thread's open ones. */
struct ptick_arena_end {
    _Atomic uint64_t number;       /* from 1; 0 while it is rewritten */
    uint64_t start, ticks, paused; /* the last were ptick's, and are not in `ticks` */
    uint32_t tid;
    uint32_t open_probe, probe; /* they differ if its result chose a split row */
    uint32_t is_outermost;
};

#define PTICK_ENDS_KEPT 256

/* The latest of those, of all threads. Each is at its number, modulo the room. */
struct ptick_arena_ends {
    _Atomic uint64_t count;
    struct ptick_arena_end items[PTICK_ENDS_KEPT];
};

struct ptick_arena_stack {
    uint32_t depth;
    struct ptick_arena_place frames[PTICK_STACK_DEPTH];
};

struct ptick_arena_slow_call {
    struct ptick_arena_slow_call *next;
    _Atomic uint32_t version; /* odd while it is rewritten */
    uint32_t path;            /* 0 while unused */
    uint32_t tid, share_count;
    struct ptick_arena_place site;
    uint64_t start, ticks, self;
    uint64_t args[PTICK_ARGS], result;
    struct ptick_share shares[PTICK_SHARES];
    struct ptick_arena_readings *readings; /* optional */
    struct ptick_arena_stack *stack;       /* optional */
    uint64_t ordinal;
    struct ptick_arena_capture *captures; /* optional; see capture_layout.h */
};

struct ptick_arena_thread {
    struct ptick_arena_item item;
    uint32_t tid;
    uint32_t generation; /* its numbers count only while this is the image's */
    uint64_t count;      /* of threads; 0 while unused */
    uint32_t host;       /* for calls in signal handlers: the thread that they interrupted */
    char name[PTICK_THREAD_NAME_SIZE];
    struct ptick_arena_path *paths;
    struct ptick_arena_node *nodes;
    struct ptick_arena_slow_call *slow_calls; /* of the whole run, and of the latest intervals */
    struct ptick_arena_slow_call *misses;

    /* Layout 1 ends here. */
    struct ptick_arena_open_call *open_calls; /* outermost first */
    uint32_t open_call_room;
};

/* The bits of `control`. A reset starts a new generation. */
enum { PTICK_PAUSED = 1, PTICK_DELAYED = 2, PTICK_GENERATION = 4 };

struct ptick_arena_chunk {
    uint64_t address, offset, size;
};

#define PTICK_COST_SCALE 16

/* What a loop at the start has shown, in ticks times that scale: for a timed call, for a counted
 * one, and for a begin or an end that is itself timed. */
struct ptick_warm_costs {
    uint32_t timed, counted, event;
};

struct ptick_image {
    _Atomic uint32_t control;
    uint32_t revision;
    uint64_t older_guest; /* an offset, or 0 */

    struct ptick_image_id id;
    uint64_t session;
    int32_t pid, ppid, rank;
    const char *host, *program;
    const char *command; /* NUL-terminated words, one after another */
    uint32_t command_words;
    uint32_t sample, slowest;

    uint64_t start_ns; /* since the Unix epoch */
    uint64_t start_ticks, end_ticks;
    uint64_t setup_ns;
    uint32_t end; /* enum ptick_end */
    int32_t exit_code;

    uint32_t clock_source;
    float resolution_ticks;
    float overhead_ticks, count_overhead_ticks; /* of layout 1, which has no `warm` */
    float floor_ticks;

    struct ptick_arena_list probes, objects, hooks, refusals, losses, measures, occurrences;
    struct ptick_arena_list threads;
    _Atomic uint32_t retirements; /* odd while an ended thread's numbers move to its name's */
    _Atomic uint64_t loss_counts[PTICK_COUNTED_LOSSES];

    _Atomic uint32_t chunk_count;
    struct ptick_arena_chunk chunks[PTICK_ARENA_CHUNKS];

    /* Layout 1 has zeros here, as far as `traced`, and then other things. */
    uint32_t layout;
    _Atomic uint32_t interval;    /* how many the collector has ended */
    _Atomic uint64_t reset_ticks; /* when it was last reset */
    _Atomic uint64_t traced;      /* occurrences since then, whether or not they were kept */

    /* Since layout 3. */
    struct ptick_arena_list locks, open_captures; /* see lock_layout.h and capture_layout.h */
    uint32_t watches_locks;
    _Atomic uint32_t title_version; /* odd while it is rewritten */
    char title[PTICK_TITLE_SIZE];
    uint32_t why;                          /* enum ptick_why_mode */
    struct ptick_arena_ends *_Atomic ends; /* optional */

    /* What recording costs in the running program: see preload/record/cost.h. */
    struct ptick_warm_costs warm;
    _Atomic uint64_t timed_events, timed_event_ticks, paused_ticks;
    uint32_t budget;
    /* The process's CPU time when it was last looked at, and at the image's start or reset. */
    uint64_t cpu_ns, cpu_from_ns;
};
