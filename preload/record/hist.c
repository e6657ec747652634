/* A histogram's buckets are spread over kilobytes. With thousands of histograms in use, counting
 * each value in its bucket would miss the cache at almost every call. So a value is first only
 * written down, in the histogram's own cache line. A line full of these *fresh* values is copied to
 * a *list*, and a full list is sorted in at once. Most histograms never get that far, and need no
 * buckets.
 *
 * For the same reason counts are narrow. Once one is full, the histogram goes on in wide ones.
 *
 * One store adds a value, or moves it. Only while PTICK_SORTING is set can one be in two places. */
#include "preload/record/hist.h"

#include "preload/support/bytes.h"
#include "preload/support/pause.h"

#define FIRST_LIST (5 * PTICK_FRESH_VALUES)
#define PAGES_OF_FRESH_VALUES (ptick_hist_index(PTICK_FRESH_LIMIT - 1) / PTICK_HIST_PAGE_SIZE + 1)
#define LINE 64

/* The page of a table for a bucket, made on first need; NULL without room. The two pages of exact
 * buckets are made in one piece. */
static __attribute__((noinline)) void *make_page(void ***table, uint32_t index, size_t count_size) {
    if (!*table && !(*table = ptick_arena_alloc(PTICK_HIST_PAGES * sizeof(void *), NEED_TIMING)))
        return NULL;
    void **pages = *table, **page = &pages[index / PTICK_HIST_PAGE_SIZE];
    size_t size = PTICK_HIST_PAGE_SIZE * count_size;
    if (index >= PTICK_HIST_EXACT)
        *page = ptick_arena_alloc(size, NEED_TIMING);
    else if (pages[0] || (pages[0] = ptick_arena_alloc(2 * size, NEED_TIMING)))
        PTICK_STORE_RELEASE(pages[1], (char *)pages[0] + size);
    return *page;
}

static inline void *page_of(void ***table, uint32_t index, size_t count_size) {
    void *page = PTICK_LIKELY(*table) ? (*table)[index / PTICK_HIST_PAGE_SIZE] : NULL;
    return PTICK_LIKELY(page) ? page : make_page(table, index, count_size);
}

static inline bool add_to_wide(struct ptick_arena_hist *hist, uint32_t index, uint64_t count) {
    uint64_t *page = page_of((void ***)&hist->wide_pages, index, sizeof *page);
    if (page)
        page[index % PTICK_HIST_PAGE_SIZE] += count;
    return page;
}

static inline bool add_to_narrow(struct ptick_arena_hist *hist, uint32_t index, uint64_t count) {
    uint16_t *page = page_of((void ***)&hist->narrow_pages, index, sizeof *page);
    if (PTICK_UNLIKELY(!page ||
                       count > (uint64_t)(UINT16_MAX - page[index % PTICK_HIST_PAGE_SIZE])))
        return add_to_wide(hist, index, count);
    page[index % PTICK_HIST_PAGE_SIZE] += (uint16_t)count;
    return true;
}

static bool add_to_bucket(struct ptick_arena_hist *hist, uint32_t index, uint64_t count) {
    return (hist->wide_pages ? add_to_wide : add_to_narrow)(hist, index, count);
}

static uint64_t count_in_bucket(const struct ptick_arena_hist *hist, uint32_t index) {
    uint32_t page = index / PTICK_HIST_PAGE_SIZE, within = index % PTICK_HIST_PAGE_SIZE;
    const uint16_t *narrow = hist->narrow_pages ? hist->narrow_pages[page] : NULL;
    const uint64_t *wide = hist->wide_pages ? hist->wide_pages[page] : NULL;
    return (narrow ? narrow[within] : 0) + (wide ? wide[within] : 0);
}

/* The first bucket from `index` on that has a page; PTICK_HIST_BUCKETS if there is none. */
static uint32_t next_bucket(const struct ptick_arena_hist *hist, uint32_t index) {
    if (!hist->narrow_pages && !hist->wide_pages)
        return PTICK_HIST_BUCKETS;
    for (uint32_t page; (page = index / PTICK_HIST_PAGE_SIZE) < PTICK_HIST_PAGES;
         index += PTICK_HIST_PAGE_SIZE)
        if ((hist->narrow_pages && hist->narrow_pages[page]) ||
            (hist->wide_pages && hist->wide_pages[page]))
            break;
    return index;
}

#define EACH_BUCKET(index, hist)                                                                   \
    for (uint32_t index = 0; (index = next_bucket(hist, index)) < PTICK_HIST_BUCKETS; index++)

static inline void add_squares(struct ptick_arena_hist *hist, unsigned __int128 squares) {
    hist->squares_high += (uint64_t)(squares >> 64);
    if (PTICK_UNLIKELY(
            __builtin_add_overflow(hist->squares_low, (uint64_t)squares, &hist->squares_low)))
        __atomic_store_n(&hist->squares_high, hist->squares_high + 1, __ATOMIC_RELAXED);
}

static inline void widen(struct ptick_arena_hist *hist, uint64_t min, uint64_t max) {
    hist->inverted_min = PTICK_MAX(hist->inverted_min, ~min);
    hist->max = PTICK_MAX(hist->max, max);
}

static __attribute__((noinline)) bool sort_in(struct ptick_arena_hist *hist, uint64_t value) {
    if (!add_to_bucket(hist, ptick_hist_index(value), 1))
        return false;
    if (value >= PTICK_HIST_EXACT) {
        add_squares(hist, (unsigned __int128)value * value);
        widen(hist, value, value);
    }
    return true;
}

static inline bool count_one(void *counts, bool is_wide, size_t place) {
    if (is_wide)
        ((uint64_t *)counts)[place]++;
    else if (PTICK_LIKELY(((uint16_t *)counts)[place] != UINT16_MAX))
        ((uint16_t *)counts)[place]++;
    else
        return false;
    return true;
}

/* What sort_in does for most values, in a few instructions. `exact` is optional. */
static inline bool sort_in_quickly(struct ptick_arena_hist *hist, void *const *table, void *exact,
                                   bool is_wide, uint64_t value) {
    if (value < PTICK_HIST_EXACT)
        return PTICK_LIKELY(exact) && count_one(exact, is_wide, value);
    size_t shift = (size_t)(__builtin_clzll(value) ^ 63) - PTICK_HIST_PAGE_BITS;
    void *page = table[shift + 1];
    if (PTICK_UNLIKELY(!page) || PTICK_UNLIKELY(value > hist->max) ||
        PTICK_UNLIKELY(~value > hist->inverted_min) ||
        !count_one(page, is_wide, (value >> shift) - PTICK_HIST_PAGE_SIZE))
        return false;
    add_squares(hist, value * value);
    return true;
}

/* Returns how many there was no room for. */
static inline __attribute__((always_inline)) size_t sort_list(struct ptick_arena_hist *hist,
                                                              void *const *table, bool is_wide) {
    static void *const no_pages[PTICK_HIST_PAGES];
    table = table ? table : no_pages;
    void *exact = table[1] ? table[0] : NULL;
    const uint16_t *list = hist->list;
    size_t state = hist->unsorted.listed;
    for (; state > PTICK_SORTING; state--) {
        PTICK_STORE_RELEASE(hist->unsorted.listed, (uint16_t)state);
        atomic_thread_fence(memory_order_release); /* a reader must see that before the count */
        uint64_t value = list[state - PTICK_SORTING - 1];
        if (PTICK_UNLIKELY(!sort_in_quickly(hist, table, exact, is_wide, value)) &&
            !sort_in(hist, value))
            break;
    }
    return state - PTICK_SORTING;
}

/* Nothing has touched these for hundreds of calls. Asked for together, they arrive together. */
static void fetch_list_and_buckets(const struct ptick_arena_hist *hist) {
    for (size_t at = 0; at < hist->list_room; at += LINE / sizeof *hist->list)
        __builtin_prefetch(hist->list + at);
    for (size_t page = 0; hist->narrow_pages && page < PAGES_OF_FRESH_VALUES; page++) {
        const uint16_t *counts = hist->narrow_pages[page];
        for (size_t at = 0; counts && at < PTICK_HIST_PAGE_SIZE; at += LINE / sizeof *counts)
            __builtin_prefetch(counts + at, 1);
    }
}

static void empty_list(struct ptick_arena_hist *hist) {
    PTICK_STORE_RELEASE(hist->unsorted.listed, hist->unsorted.listed | PTICK_SORTING);
    PTICK_STORE_RELEASE(hist->sortings, (uint16_t)(hist->sortings + 1));
    fetch_list_and_buckets(hist);
    size_t left = hist->wide_pages ? sort_list(hist, (void **)hist->wide_pages, true)
                                   : sort_list(hist, (void **)hist->narrow_pages, false);
    PTICK_STORE_RELEASE(hist->unsorted.listed, (uint16_t)left);
}

static size_t listed_count(const struct ptick_arena_hist *hist) {
    return hist->unsorted.listed & ~PTICK_SORTING;
}

static bool lengthen_list(struct ptick_arena_hist *hist) {
    uint16_t room = hist->list_room ? PTICK_LISTED_VALUES : FIRST_LIST;
    uint16_t *list = ptick_arena_alloc(room * sizeof *list, NEED_TIMING);
    if (!list)
        return false;
    memcpy(list, hist->list, listed_count(hist) * sizeof *list);
    PTICK_STORE_RELEASE(hist->list, list);
    PTICK_STORE_RELEASE(hist->list_room, room);
    return true;
}

bool ptick_live_hist_clear_the_way(struct ptick_arena_hist *hist) {
    struct pause pause = ptick_pause_begin();
    if ((hist->list_room == PTICK_LISTED_VALUES || !lengthen_list(hist)) && hist->list_room)
        empty_list(hist);
    ptick_pause_end(pause);
    return hist->unsorted.listed + PTICK_FRESH_VALUES <= hist->list_room;
}

/* Leaves `sum` alone. */
static bool add_value(struct ptick_arena_hist *hist, uint64_t value) {
    if (value >= PTICK_FRESH_LIMIT ||
        !(ptick_live_hist_has_room(hist) || ptick_live_hist_make_room(hist)))
        return sort_in(hist, value);
    hist->fresh[hist->unsorted.fresh] = (uint16_t)value;
    PTICK_STORE_RELEASE(hist->unsorted.fresh, (uint16_t)(hist->unsorted.fresh + 1));
    return true;
}

bool ptick_live_hist_add(struct ptick_arena_hist *hist, uint64_t value) {
    if (!add_value(hist, value))
        return false;
    hist->sum += value;
    return true;
}

static size_t unsorted_count(const struct ptick_arena_hist *hist) {
    return hist->unsorted.fresh + listed_count(hist);
}

static uint64_t unsorted_value(const struct ptick_arena_hist *hist, size_t index) {
    return index < hist->unsorted.fresh ? hist->fresh[index]
                                        : hist->list[index - hist->unsorted.fresh];
}

bool ptick_live_hist_extremes(const struct ptick_arena_hist *live, uint64_t *min, uint64_t *max) {
    struct ptick_arena_hist hist = *live;
    atomic_thread_fence(memory_order_acquire); /* another thread may be lengthening the list */
    hist.list = __atomic_load_n(&live->list, __ATOMIC_ACQUIRE);
    for (size_t i = unsorted_count(&hist); i--;)
        widen(&hist, unsorted_value(&hist, i), unsorted_value(&hist, i));
    for (uint32_t index = 0; (index = next_bucket(&hist, index)) < PTICK_HIST_EXACT; index++)
        if (count_in_bucket(&hist, index))
            widen(&hist, index, index);
    *min = ~hist.inverted_min;
    *max = hist.max;
    return *min <= *max;
}

uint64_t ptick_live_hist_merge(struct ptick_arena_hist *into, const struct ptick_arena_hist *from) {
    widen(into, ~from->inverted_min, from->max);
    add_squares(into, (unsigned __int128)from->squares_high << 64 | from->squares_low);
    into->sum += from->sum;
    uint64_t lost = 0;
    for (size_t i = unsorted_count(from); i--;)
        lost += !add_value(into, unsorted_value(from, i));
    EACH_BUCKET (index, from) {
        uint64_t count = count_in_bucket(from, index);
        if (count && !add_to_bucket(into, index, count))
            lost += count;
    }
    return lost;
}

uint64_t ptick_live_hist_count(const struct ptick_arena_hist *hist) {
    uint64_t count = unsorted_count(hist);
    EACH_BUCKET (index, hist)
        count += count_in_bucket(hist, index);
    return count;
}

static void clear_pages(void **table, size_t count_size) {
    for (uint32_t page = 0; table && page < PTICK_HIST_PAGES; page++)
        if (table[page])
            memset(table[page], 0, PTICK_HIST_PAGE_SIZE * count_size);
}

/* Field by field: if a signal handler jumps out of this, the pointers must still be good. */
void ptick_live_hist_clear(struct ptick_arena_hist *hist) {
    PTICK_STORE_RELEASE(hist->sortings, (uint16_t)(hist->sortings + 1));
    hist->unsorted = (struct ptick_unsorted){0};
    memset(hist->fresh, 0, sizeof hist->fresh);
    hist->sum = hist->squares_low = hist->squares_high = hist->inverted_min = hist->max = 0;
    clear_pages((void **)hist->narrow_pages, sizeof **hist->narrow_pages);
    clear_pages((void **)hist->wide_pages, sizeof **hist->wide_pages);
}
