/* pending.h: bounded, process-wide tables of calls that have begun and are on no shadow stack.
 * Any thread may use them at any time: they take no lock. */
#pragma once

#include "preload/record/recorder.h"

struct pending_key {
    uint64_t words[2];
};

struct pending {
    struct frame frame;
    uint64_t era;              /* the image and the generation that it began in */
    struct pending_key caller; /* the call that enclosed it; zero if none */
    uint64_t caller_start;
    bool ambiguous; /* another call began with the same key while this one was out */
};

/* A zeroed table is empty, and takes its memory on first use. */
struct pending_table {
    struct pending_set *_Atomic sets;
};

static inline bool ptick_key_equal(struct pending_key a, struct pending_key b) {
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

uint64_t ptick_pending_era(void);

/* Keys may repeat. False if this, or an older entry in its place, had to be dropped. */
bool ptick_pending_put(struct pending_table *table, struct pending_key key,
                       const struct pending *entry);

/* Remove the entry with that key and start; for a `start` of 0, the latest with that key. */
bool ptick_pending_take(struct pending_table *table, struct pending_key key, uint64_t start,
                        struct pending *entry);

bool ptick_pending_may_have_dropped(struct pending_table *table, struct pending_key key);
