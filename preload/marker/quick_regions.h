/* quick_regions.h: a region's begin and end by record/quick.h. The caller holds the recorder. False
 * means "ask the matcher", with nothing recorded. */
#pragma once

#include "preload/marker/regions.h"
#include "preload/record/quick.h"

/* The first try calls nothing, so that a marker need save no registers. A function apart makes the
 * second, which may search for the node, or make room for the duration. */
enum quick_try { FIRST_TRY, SECOND_TRY };

PTICK_QUICK bool ptick_region_begin_quickly(struct recorder *recorder, const struct probe *probe,
                                            struct caller caller, enum quick_try attempt) {
    struct frame *top = recorder->top;
    if (!ptick_quick_may_begin(recorder))
        return false;
    struct node *node = *recorder->guess;
    if (!ptick_key_is(&node->key, caller.site, probe, top->path) &&
        !(attempt == SECOND_TRY && probe &&
          (node = ptick_quick_find(recorder, caller.site, probe))))
        return false;
    /* The enclosing frame must be above, and no farther than has been seen to be right. */
    if (PTICK_UNLIKELY(top->sp - caller.sp - 1 >= node->reach))
        return false;
    ptick_quick_begin(recorder, top + 1, node, top->sp);
    return true;
}

PTICK_QUICK bool ptick_region_end_quickly(struct recorder *recorder, const struct probe *probe,
                                          uint64_t *now, enum quick_try attempt) {
    struct frame *top = recorder->top;
    struct node *node = top->node;
    return PTICK_LIKELY(node && node->key.probe == probe && !recorder->unpushed) &&
           PTICK_LIKELY(attempt == SECOND_TRY || ptick_live_hist_has_room(&node->shown.time)) &&
           ptick_quick_end(recorder, top, node, now);
}
