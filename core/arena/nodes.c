#include "core/arena/nodes.h"

#include <string.h>

#include "core/arena/layout_1.h"

/* No real count comes near this, and it keeps sums over many nodes from wrapping. */
#define LARGEST_COUNT ((uint64_t)1 << 44)
#define READINGS_OF_A_BUSY_HISTOGRAM 8
#define COPIES_OF_FRESH_VALUES 16

struct ptick_node_reader {
    struct ptick_arena_reader *reader;
    struct ptick_arena_walk walk;
    struct ptick_bucket_sums sums;
};

struct ptick_node_reader *ptick_node_reader_create(struct ptick_arena_reader *reader) {
    struct ptick_node_reader *nodes = ptick_alloc(sizeof *nodes);
    nodes->reader = reader;
    return nodes;
}

void ptick_node_reader_destroy(struct ptick_node_reader *nodes) {
    ptick_free(nodes->sums.counts);
    ptick_free(nodes);
}

static bool is_layout_1(const struct ptick_node_reader *nodes) {
    return nodes->reader->image.layout <= 1;
}

static void add_loose(struct ptick_node_reader *nodes, const uint16_t *buckets, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (buckets[i] < PTICK_HIST_BUCKETS)
            ptick_bucket_sums_add(&nodes->sums, buckets[i], 1);
}

static void read_narrow_pages(struct ptick_node_reader *nodes, uint16_t *const *table) {
    uint16_t *pages[PTICK_HIST_PAGES], counts[PTICK_HIST_PAGE_SIZE];
    if (!ptick_arena_read(nodes->reader, (const void *)table, (void *)pages, sizeof pages))
        return;
    for (uint32_t page = 0; page < PTICK_HIST_PAGES; page++)
        if (pages[page] && PTICK_ARENA_READ(nodes->reader, pages[page], &counts))
            ptick_bucket_sums_add_page(&nodes->sums, page, counts);
}

/* `pages` gets the table. */
static void read_wide_pages(struct ptick_node_reader *nodes, uint64_t *const *table,
                            uint64_t *pages[PTICK_HIST_PAGES]) {
    uint64_t counts[PTICK_HIST_PAGE_SIZE];
    if (!ptick_arena_read(nodes->reader, (const void *)table, (void *)pages,
                          PTICK_HIST_PAGES * sizeof *pages))
        return;
    for (uint32_t page = 0; page < PTICK_HIST_PAGES; page++) {
        if (!PTICK_ARENA_READ(nodes->reader, pages[page], &counts))
            continue;
        for (uint32_t i = 0; i < PTICK_HIST_PAGE_SIZE; i++)
            if (counts[i])
                ptick_bucket_sums_add(&nodes->sums, page * PTICK_HIST_PAGE_SIZE + i,
                                      PTICK_MIN(counts[i], LARGEST_COUNT));
    }
}

/* A running process may have moved an extreme or a bucket, and not yet the other. */
static uint64_t within_bucket(uint64_t value, uint32_t index) {
    uint64_t low = ptick_hist_low(index), high = low + (ptick_hist_width(index) - 1);
    return PTICK_MIN(PTICK_MAX(value, low), high);
}

/* With the buckets that have been read since the last one. */
static struct ptick_hist finish_hist(struct ptick_node_reader *nodes,
                                     const struct ptick_arena_hist *from) {
    struct ptick_hist hist = {0};
    ptick_bucket_sums_take(&nodes->sums, &hist);
    if (!hist.count)
        return hist;
    hist.sum = from->sum;
    hist.squares = (unsigned __int128)from->squares_high << 64 | from->squares_low;
    hist.min = within_bucket(~from->inverted_min, hist.buckets.items[0].index);
    hist.max = within_bucket(PTICK_MAX(from->max, hist.min),
                             hist.buckets.items[hist.buckets.count - 1].index);
    return hist;
}

static void read_sorted(struct ptick_node_reader *nodes, const struct ptick_arena_hist *from) {
    uint64_t *pages[PTICK_HIST_PAGES];
    read_narrow_pages(nodes, from->narrow_pages);
    read_wide_pages(nodes, from->wide_pages, pages);
}

static bool still_has(struct ptick_node_reader *nodes, const uint16_t *address, uint16_t copy) {
    return ptick_arena_still_has(nodes->reader, address, &copy, sizeof copy);
}

/* Whether the unsorted values of the copy are in none of the buckets that have been read since. */
static bool is_still_unsorted(struct ptick_node_reader *nodes, const struct ptick_arena_hist *from,
                              const struct ptick_arena_hist *address) {
    return still_has(nodes, PTICK_ARENA_MEMBER(address, sortings), from->sortings) &&
           (!(from->unsorted.listed & PTICK_SORTING) ||
            still_has(nodes, PTICK_ARENA_MEMBER(address, unsorted.listed), from->unsorted.listed));
}

/* Fresh values are overwritten once they have been listed, perhaps while they were being copied. */
static void settle_fresh(struct ptick_node_reader *nodes, struct ptick_arena_hist *from,
                         const struct ptick_arena_hist *address) {
    for (int tries = COPIES_OF_FRESH_VALUES;
         !still_has(nodes, PTICK_ARENA_MEMBER(address, unsorted.listed), from->unsorted.listed);) {
        if (!--tries || !PTICK_ARENA_READ(nodes->reader, address, from)) {
            from->unsorted.fresh = 0;
            return;
        }
    }
}

/* Returns how many. The list's address is read after its count, so that it has that many. */
static size_t read_unsorted(struct ptick_node_reader *nodes, const struct ptick_arena_hist *from,
                            const struct ptick_arena_hist *address, uint16_t *values) {
    size_t fresh = PTICK_MIN(from->unsorted.fresh, PTICK_FRESH_VALUES);
    size_t listed = PTICK_MIN(from->unsorted.listed & ~PTICK_SORTING, PTICK_LISTED_VALUES);
    if (listed && from->unsorted.listed & PTICK_SORTING)
        listed--;
    memcpy(values, from->fresh, fresh * sizeof *values);
    const uint16_t *list;
    bool has_list = listed &&
                    ptick_arena_read(nodes->reader, PTICK_ARENA_MEMBER(address, list),
                                     (void *)&list, sizeof list) &&
                    ptick_arena_read(nodes->reader, list, values + fresh, listed * sizeof *values);
    return fresh + (has_list ? listed : 0);
}

/* Returns the squares of those that have no exact bucket. */
static uint64_t add_unsorted(struct ptick_node_reader *nodes, struct ptick_arena_hist *from,
                             const uint16_t *values, size_t count) {
    uint64_t squares = 0, min = ~from->inverted_min, max = from->max;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        ptick_bucket_sums_add(&nodes->sums, ptick_hist_index(value), 1);
        min = PTICK_MIN(min, value);
        max = PTICK_MAX(max, value);
        squares += value * value * (value >= PTICK_HIST_EXACT);
    }
    from->inverted_min = ~min;
    from->max = max;
    return squares;
}

/* `from` was copied from `address`. A reading may lack the latest calls, but must never have one
 * twice. If a sorting spoils each try, it makes do with the buckets. */
static struct ptick_hist read_hist(struct ptick_node_reader *nodes, struct ptick_arena_hist from,
                                   const struct ptick_arena_hist *address) {
    uint64_t budget = nodes->reader->budget, squares = 0;
    for (int tries = READINGS_OF_A_BUSY_HISTOGRAM;;) {
        uint16_t values[PTICK_FRESH_VALUES + PTICK_LISTED_VALUES];
        settle_fresh(nodes, &from, address);
        size_t count = read_unsorted(nodes, &from, address, values);
        read_sorted(nodes, &from);
        if (is_still_unsorted(nodes, &from, address)) {
            squares = add_unsorted(nodes, &from, values, count);
            break;
        }
        if (!--tries)
            break;
        ptick_bucket_sums_clear(&nodes->sums);
        nodes->reader->budget = budget;
        PTICK_ARENA_READ(nodes->reader, address, &from);
    }
    struct ptick_hist hist = finish_hist(nodes, &from);
    hist.squares += squares;
    PTICK_EACH (bucket, &hist.buckets) {
        if (bucket->index >= PTICK_HIST_EXACT)
            break;
        hist.squares += bucket->count * bucket->index * bucket->index;
    }
    return hist;
}

/* `from` was copied from `address`. The owed count is added only if the process has not moved on,
 * and so paid it, meanwhile: a reading may lack the latest call, but must never have one twice. */
static struct ptick_hist read_old_hist(struct ptick_node_reader *nodes,
                                       const struct ptick_layout_1_hist *from,
                                       const struct ptick_layout_1_hist *address) {
    uint64_t *pages[PTICK_HIST_PAGES] = {0};
    add_loose(nodes, from->loose, PTICK_MIN(from->loose_count, PTICK_LENGTH(from->loose)));
    read_wide_pages(nodes, from->pages, pages);
    for (uint32_t page = 0; page < PTICK_HIST_PAGES; page++) {
        uintptr_t owed = ((uintptr_t)from->owed - (uintptr_t)pages[page]) / sizeof *from->owed;
        if (pages[page] && owed < PTICK_HIST_PAGE_SIZE &&
            ptick_arena_still_has(nodes->reader, address, from,
                                  offsetof(struct ptick_layout_1_hist, max)))
            ptick_bucket_sums_add(&nodes->sums, page * PTICK_HIST_PAGE_SIZE + (uint32_t)owed, 1);
    }
    return finish_hist(nodes, &(struct ptick_arena_hist){.sum = from->sum,
                                                         .squares_low = from->squares_low,
                                                         .squares_high = from->squares_high,
                                                         .inverted_min = ~from->min,
                                                         .max = from->max});
}

static void read_series(struct ptick_node_reader *nodes, const struct ptick_arena_series *first,
                        struct ptick_node *node) {
    struct ptick_arena_series from;
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(nodes->reader, first);
    while (ptick_arena_step(nodes->reader, &walk, &from, sizeof from)) {
        const struct ptick_arena_series *address = walk.address;
        *PTICK_PUSH(&node->series) = (struct ptick_series){
            from.measure, read_hist(nodes, from.rises, PTICK_ARENA_MEMBER(address, rises)),
            read_hist(nodes, from.falls, PTICK_ARENA_MEMBER(address, falls))};
    }
}

static void read_old_series(struct ptick_node_reader *nodes,
                            const struct ptick_layout_1_series *first, struct ptick_node *node) {
    struct ptick_layout_1_series from;
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(nodes->reader, first);
    while (ptick_arena_step(nodes->reader, &walk, &from, sizeof from)) {
        const struct ptick_layout_1_series *address = walk.address;
        *PTICK_PUSH(&node->series) = (struct ptick_series){
            from.measure, read_old_hist(nodes, &from.rises, PTICK_ARENA_MEMBER(address, rises)),
            read_old_hist(nodes, &from.falls, PTICK_ARENA_MEMBER(address, falls))};
    }
}

static bool step(struct ptick_node_reader *nodes, struct ptick_arena_node *from,
                 struct ptick_node *node) {
    if (!ptick_arena_step(nodes->reader, &nodes->walk, from, sizeof *from))
        return false;
    const struct ptick_arena_node *address = nodes->walk.address;
    node->time = read_hist(nodes, from->time, PTICK_ARENA_MEMBER(address, time));
    if (nodes->reader->purpose == PTICK_SNAPSHOT_WHOLE)
        read_series(nodes, from->series, node);
    else if (from->quiet_below) /* else the store would only take the line from the program */
        ptick_arena_zero(nodes->reader, PTICK_ARENA_MEMBER(address, quiet_below));
    return true;
}

static bool step_old(struct ptick_node_reader *nodes, struct ptick_arena_node *from,
                     struct ptick_node *node) {
    struct ptick_layout_1_node old;
    if (!ptick_arena_step(nodes->reader, &nodes->walk, &old, sizeof old))
        return false;
    const struct ptick_layout_1_node *address = nodes->walk.address;
    node->time = read_old_hist(nodes, &old.time, PTICK_ARENA_MEMBER(address, time));
    if (nodes->reader->purpose == PTICK_SNAPSHOT_WHOLE)
        read_old_series(nodes, old.series, node);
    *from = (struct ptick_arena_node){.begun = old.begun,
                                      .self = old.self,
                                      .abandoned = old.abandoned,
                                      .untimed = old.untimed,
                                      .unmatched = old.unmatched,
                                      .adopted = old.adopted,
                                      .value = old.value,
                                      .site_offset = old.site.offset,
                                      .site_object = old.site.object,
                                      .path = old.path,
                                      .weight = old.weight};
    return true;
}

void ptick_node_reader_begin(struct ptick_node_reader *nodes,
                             const struct ptick_arena_node *first) {
    nodes->walk = ptick_arena_walk(nodes->reader, first,
                                   is_layout_1(nodes) ? offsetof(struct ptick_layout_1_node, next)
                                                      : offsetof(struct ptick_arena_node, next));
}

bool ptick_node_reader_next(struct ptick_node_reader *nodes, struct ptick_read_node *read) {
    struct ptick_arena_node from;
    struct ptick_node *node = &read->node;
    for (*node = (struct ptick_node){0};; ptick_node_fini(node)) {
        if (!(is_layout_1(nodes) ? step_old : step)(nodes, &from, node))
            return false;
        if (from.begun || from.untimed || from.unmatched || from.adopted)
            break;
    }
    uint64_t ended = node->time.count + from.abandoned;
    node->path = from.path;
    node->weight = PTICK_MAX(from.weight, 1);
    node->abandoned = from.abandoned;
    node->open = from.begun > ended ? from.begun - ended : 0;
    node->untimed = from.untimed;
    node->unmatched = from.unmatched;
    node->value = from.value;
    node->missed = PTICK_MIN(from.missed, node->time.count);
    node->self_ticks = from.self < 0 ? 0 : PTICK_MIN((uint64_t)from.self, node->time.sum);
    read->site = (struct ptick_arena_place){from.site_offset, from.site_object};
    read->adopted = from.adopted;
    return true;
}
