/* hist.h: writing the arena's histograms. One thread writes each. */
#pragma once

#include "preload/probe/arena.h"

/* Values from here on are never fresh. */
#define PTICK_FRESH_LIMIT (UINT16_MAX + 1)

static inline bool ptick_live_hist_has_room(const struct ptick_arena_hist *hist) {
    return hist->unsorted.fresh < PTICK_FRESH_VALUES;
}

/* There must be room, and the value must be below the limit. */
static inline void ptick_live_hist_add_fresh(struct ptick_arena_hist *hist, uint64_t value) {
    size_t count = hist->unsorted.fresh;
    hist->fresh[count] = (uint16_t)value;
    PTICK_STORE_RELEASE(hist->unsorted.fresh, (uint16_t)(count + 1));
    hist->sum += value;
}

/* Sort the listed values in, or get a longer list, as a pause. False if the arena is so full that
 * there is still no room. */
bool ptick_live_hist_clear_the_way(struct ptick_arena_hist *hist);

/* When there is no room: list the fresh values. */
static inline bool ptick_live_hist_make_room(struct ptick_arena_hist *hist) {
    if (PTICK_UNLIKELY(hist->unsorted.listed + PTICK_FRESH_VALUES > hist->list_room) &&
        !ptick_live_hist_clear_the_way(hist))
        return false;
    struct ptick_unsorted moved = {0, (uint16_t)(hist->unsorted.listed + PTICK_FRESH_VALUES)};
    __builtin_memcpy(hist->list + hist->unsorted.listed, hist->fresh, sizeof hist->fresh);
    __atomic_store(&hist->unsorted, &moved, __ATOMIC_RELEASE);
    atomic_thread_fence(memory_order_release); /* before a fresh value is overwritten */
    return true;
}

/* False, with the value not added, if the arena has no room. */
bool ptick_live_hist_add(struct ptick_arena_hist *hist, uint64_t value);

/* Returns how many of the values there was no room for. */
uint64_t ptick_live_hist_merge(struct ptick_arena_hist *into, const struct ptick_arena_hist *from);

/* False if it is empty. */
bool ptick_live_hist_extremes(const struct ptick_arena_hist *hist, uint64_t *min, uint64_t *max);

uint64_t ptick_live_hist_count(const struct ptick_arena_hist *hist);

/* After work on it was cut short. It may then hold one value twice. */
static inline void ptick_live_hist_repair(struct ptick_arena_hist *hist) {
    hist->unsorted.listed &= (uint16_t)~PTICK_SORTING;
}

/* Empty it, but keep its memory. */
void ptick_live_hist_clear(struct ptick_arena_hist *hist);
