/* timeline.h: the occurrences that --trace kept, from all records, on one time axis. */
#pragma once

#include "core/view.h"

struct ptick_timeline_entry {
    const struct ptick_record *record;
    const struct ptick_occurrence *occurrence;
    const struct ptick_probe *probe;
    const char *thread; /* its name; optional */
    double start_ns, duration_ns;
};

typedef PTICK_ARRAY(struct ptick_timeline_entry) ptick_timeline;

/* By start, and the longer first; PTICK_CLEAR it. 0, or -ENODATA after ptick_diag if nothing was
 * traced. */
int ptick_timeline_make(ptick_timeline *timeline, const struct ptick_view *view);
