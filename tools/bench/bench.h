/* bench.h: the inside of a ptick_bench. */
#pragma once

#include "tools/bench/timer.h"

struct ptick_bench {
    ptick_timer *timers; /* by label, in order of first use */
    ptick_gauges gauges;
    struct ptick_image_id id;
    uint64_t start_ns, start_monotonic_ns;
};
