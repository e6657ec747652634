/* slowest.h: each thread's slowest calls of each probe. Safe on the hot path. */
#pragma once

#include "preload/record/recorder.h"

/* A call that has just ended. */
struct outcome {
    const struct frame *frame;
    struct node *node; /* the frame's, unless the result chose a split row */
    uint64_t ticks, self, result;
    const struct ptick_arena_readings *readings; /* optional */
};

/* Calls up to this long are not among the slowest. */
uint64_t ptick_slowest_threshold(const struct local *local);

/* Keep the call if it is one of the slowest. */
void ptick_slowest_offer(struct recorder *recorder, const struct outcome *outcome);

/* Offer a slow call of another tree to `into`, where its path is `path`. */
void ptick_slowest_adopt(struct tree *into, struct local *local, const struct path *path,
                         const struct ptick_arena_slow_call *call);
