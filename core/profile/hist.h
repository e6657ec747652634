/* hist.h: the log-linear histogram.
 *
 * Values below 256 have a bucket each. Above, every power of two is cut into 128 buckets, so no
 * bucket is wider than 0.8% of its values. All of uint64_t is covered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/array.h"

#define PTICK_HIST_PAGE_BITS 7
#define PTICK_HIST_PAGE_SIZE (1 << PTICK_HIST_PAGE_BITS)
#define PTICK_HIST_PAGES 58
#define PTICK_HIST_BUCKETS (PTICK_HIST_PAGES * PTICK_HIST_PAGE_SIZE)
#define PTICK_HIST_EXACT (2 * PTICK_HIST_PAGE_SIZE) /* a smaller value is its bucket's index */

static inline uint32_t ptick_hist_index(uint64_t value) {
    uint32_t shift = 63 - PTICK_HIST_PAGE_BITS - __builtin_clzll(value | PTICK_HIST_PAGE_SIZE);
    return (shift << PTICK_HIST_PAGE_BITS) + (uint32_t)(value >> shift);
}

/* The number of values in a bucket. */
static inline uint64_t ptick_hist_width(uint32_t index) {
    uint32_t page = index >> PTICK_HIST_PAGE_BITS;
    return (uint64_t)1 << (page ? page - 1 : 0);
}

/* The smallest value in a bucket. */
static inline uint64_t ptick_hist_low(uint32_t index) {
    if (index < PTICK_HIST_PAGE_SIZE)
        return index;
    return (PTICK_HIST_PAGE_SIZE + index % PTICK_HIST_PAGE_SIZE) * ptick_hist_width(index);
}

static inline double ptick_hist_middle(uint32_t index) {
    return (double)ptick_hist_low(index) + (double)(ptick_hist_width(index) - 1) / 2;
}

/* Packed, since a whole program's profile has millions. */
struct __attribute__((packed)) ptick_bucket {
    uint16_t index;
    uint64_t count;
};

/* A finished distribution. A zeroed one is empty; min and max mean nothing while it is. */
struct ptick_hist {
    uint64_t count, sum, min, max;
    unsigned __int128 squares;
    PTICK_ARRAY(struct ptick_bucket) buckets; /* ascending by index, none empty */
};

void ptick_hist_add(struct ptick_hist *hist, uint64_t value);
void ptick_hist_merge(struct ptick_hist *into, const struct ptick_hist *from);
void ptick_hist_fini(struct ptick_hist *hist);

/* Counts by bucket, to add up values that come in any order. A zeroed one is empty. A count is
 * valid where its bit is set, so nothing is ever cleared but the bits. */
struct ptick_bucket_sums {
    uint64_t used[PTICK_HIST_BUCKETS / 64];
    uint64_t *counts; /* for ptick_free */
    size_t size;
};

static inline void ptick_bucket_sums_add(struct ptick_bucket_sums *sums, uint32_t index,
                                         uint64_t count) {
    if (!sums->counts)
        sums->counts = ptick_realloc(NULL, (size_t)PTICK_HIST_BUCKETS * sizeof *sums->counts);
    uint64_t bit = (uint64_t)1 << index % 64;
    bool is_new = !(sums->used[index / 64] & bit);
    sums->counts[index] = (is_new ? 0 : sums->counts[index]) + count;
    sums->used[index / 64] |= bit;
    sums->size += is_new;
}

void ptick_bucket_sums_add_page(struct ptick_bucket_sums *sums, uint32_t page,
                                const uint16_t counts[PTICK_HIST_PAGE_SIZE]);

/* Its buckets only. */
void ptick_bucket_sums_add_hist(struct ptick_bucket_sums *sums, const struct ptick_hist *hist);

static inline void ptick_bucket_sums_clear(struct ptick_bucket_sums *sums) {
    *sums = (struct ptick_bucket_sums){.counts = sums->counts};
}

/* Empty them into the buckets and the count of a histogram that has none. */
void ptick_bucket_sums_take(struct ptick_bucket_sums *sums, struct ptick_hist *hist);

/* A live arena is read without a lock, so a count can appear to fall by a call or two. */
static inline uint64_t ptick_count_since(uint64_t now, uint64_t before) {
    return now > before ? now - before : 0;
}

/* What was added between two readings of one histogram. Only the buckets and `count` are set: the
 * extremes of a part cannot be known. */
struct ptick_hist ptick_hist_subtract(const struct ptick_hist *now,
                                      const struct ptick_hist *before);

/* Move each bucket's count to the middle one of its group, so that the histogram takes less room.
 * A group spans 2 to the power of `coarseness` buckets of 0.8%; small values keep that ratio. */
void ptick_hist_coarsen(struct ptick_hist *hist, unsigned coarseness);

/* The bucket that a bucket's values have in ticks that are `ratio` times as many. Going by the
 * middle errs by half a bucket, and the new bucket by as much again: under 0.8%. */
uint32_t ptick_hist_rescale_index(uint32_t index, double ratio);

/* All of a histogram in such ticks. */
void ptick_hist_rescale(struct ptick_hist *hist, double ratio);

/* Rounded, and at most UINT64_MAX. */
static inline uint64_t ptick_scale(double value, double ratio) {
    return value * ratio + 0.5 < 0x1p64 ? (uint64_t)(value * ratio + 0.5) : UINT64_MAX;
}
