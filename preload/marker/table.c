/* The preload's side of <ptick/ptick.h>. Programs hold the table's layout and that of the header's
 * structs in their code, so members are only ever added, at the end. */
#include <sys/prctl.h>

#include "preload/marker/background.h"
#include "preload/marker/quick_regions.h"
#include "preload/marker/scopes.h"
#include "preload/marker/totals.h"
#include "preload/match/allocations.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/record/captures.h"

#define SNAPSHOT_MEASURES                                                                          \
    (MEASURE_BIT(MEASURE_CPU) | MEASURE_BIT(MEASURE_USER) | MEASURE_BIT(MEASURE_WALL))

static struct probe *named(enum ptick_kind kind, const char *name, struct caller caller) {
    struct probe_name id = ptick_marker_id(kind, name, NULL);
    return ptick_marker_probe(&id, caller);
}

static struct probe *probe_at(struct ptick_site_ *site, struct caller caller) {
    if (!site->probe)
        PTICK_STORE_RELEASE(site->probe, named(PTICK_KIND_REGION, site->name, caller));
    return site->probe;
}

PTICK_QUICK bool try_to_begin(const struct ptick_site_ *site, struct caller caller,
                              enum quick_try attempt) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, caller.sp))
        return false;
    bool begun = ptick_region_begin_quickly(recorder, site->probe, caller, attempt);
    ptick_recorder_release(recorder);
    return PTICK_LIKELY(begun);
}

/* `*now` is 0 until the clock has been read. */
PTICK_QUICK bool try_to_end(const struct ptick_site_ *site, struct caller caller, uint64_t *now,
                            enum quick_try attempt) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, caller.sp))
        return false;
    *now = *now ? *now : ptick_cpu_ticks();
    bool ended = ptick_region_end_quickly(recorder, site->probe, now, attempt);
    ptick_recorder_release(recorder);
    return PTICK_LIKELY(ended);
}

static __attribute__((noinline)) void begin_slowly(struct ptick_site_ *site, struct caller caller) {
    if (!try_to_begin(site, caller, SECOND_TRY))
        ptick_region_begin(probe_at(site, caller), caller, -1);
}

static __attribute__((noinline)) void end_slowly(struct ptick_site_ *site, struct caller caller,
                                                 uint64_t now) {
    if (try_to_end(site, caller, &now, SECOND_TRY))
        return;
    now = now && ptick_config.clock != PTICK_CLOCK_MONOTONIC ? now : ptick_now();
    ptick_region_end(probe_at(site, caller), caller, now);
}

PTICK_QUICK void begin_at(struct ptick_site_ *site, struct caller caller) {
    if (!try_to_begin(site, caller, FIRST_TRY))
        begin_slowly(site, caller);
}

PTICK_QUICK void end_at(struct ptick_site_ *site, struct caller caller) {
    uint64_t now = 0;
    if (!try_to_end(site, caller, &now, FIRST_TRY))
        end_slowly(site, caller, now);
}

static void begin_site(struct ptick_site_ *site) {
    begin_at(site, PTICK_CALLER());
}

static void end_site(struct ptick_site_ *site) {
    end_at(site, PTICK_CALLER());
}

static void begin(const char *name) {
    struct caller caller = PTICK_CALLER();
    begin_at(&(struct ptick_site_){name, named(PTICK_KIND_REGION, name, caller)}, caller);
}

static void end(const char *name) {
    struct caller caller = PTICK_CALLER();
    end_at(&(struct ptick_site_){name, named(PTICK_KIND_REGION, name, caller)}, caller);
}

static void tag(const char *text) {
    struct recorder *recorder = text ? ptick_recorder_hold(PTICK_OWN_SP()) : NULL;
    if (!recorder)
        return;
    ptick_captures_tag(recorder, text);
    ptick_recorder_release(recorder);
}

static ptick_handle range_begin(const char *name) {
    struct caller caller = PTICK_CALLER();
    return ptick_numbered_range_open(named(PTICK_KIND_REGION, name, caller), caller);
}

static void range_end(ptick_handle range) {
    ptick_numbered_range_close(range, PTICK_CALLER());
}

static void counter_add(const char *name, int64_t amount) {
    struct caller caller = PTICK_CALLER();
    ptick_marker_count(named(PTICK_KIND_COUNTER, name, caller), amount, caller);
}

static void event(const char *name) {
    struct caller caller = PTICK_CALLER();
    ptick_marker_count(named(PTICK_KIND_EVENT, name, caller), 0, caller);
}

static void pause_event(const char *name, const char *action, const char *cause, uint64_t ns) {
    struct caller caller = PTICK_CALLER();
    uint64_t now = ptick_now();
    uint64_t ticks = (uint64_t)((unsigned __int128)ns * ptick_ticks_per_second() / 1000000000);
    struct probe_name id = ptick_marker_id(PTICK_KIND_EVENT, name, "pause");
    id.labels[PTICK_LABEL_ACTION] = action;
    id.labels[PTICK_LABEL_CAUSE] = cause;
    ptick_marker_past(ptick_marker_probe(&id, caller), now - PTICK_MIN(now, ticks), ticks, NULL,
                      caller);
}

static void set_paused(int paused) {
    if (!ptick_ensure_image())
        return;
    if (paused)
        ptick_image->control |= PTICK_PAUSED;
    else
        ptick_image->control &= ~(uint32_t)(PTICK_PAUSED | PTICK_DELAYED);
}

static enum ptick_span_state span_state(const char *name) {
    return ptick_ensure_image() ? ptick_span_state_of(name) : PTICK_SPAN_UNKNOWN;
}

static int span_reset(const char *name) {
    struct recorder *recorder = ptick_recorder_hold(PTICK_OWN_SP());
    if (!recorder)
        return -1;
    bool found = ptick_span_rearm(recorder, name);
    ptick_recorder_release(recorder);
    return found ? 0 : -1;
}

static void snapshot_take(struct ptick_snapshot *snapshot) {
    struct recorder *recorder = ptick_recorder_hold(PTICK_OWN_SP());
    if (!recorder)
        return;
    struct ptick_arena_readings now;
    ptick_measures_before(&now, SNAPSHOT_MEASURES, &recorder->totals);
    bool counting = ptick_measure_is_chosen(PTICK_CHOICE_ALLOC);
    *snapshot = (struct ptick_snapshot){
        .ticks = ptick_now(),
        .thread_id = recorder->tree.thread->tid,
        .time_ns = now.values[MEASURE_WALL],
        .cpu_ns = now.values[MEASURE_CPU],
        .user_ns = now.values[MEASURE_USER],
        .idle_ns = now.values[MEASURE_WALL] - now.values[MEASURE_CPU],
        .allocated_bytes = counting ? now.values[MEASURE_ALLOC_BYTES] : -1,
        .heap_bytes =
            ptick_measure_is_chosen(PTICK_CHOICE_HEAP) ? PTICK_MAX(ptick_heap_bytes, 0) : -1,
        .tasks = now.values[MEASURE_TASKS],
        .task_idle_ns = now.values[MEASURE_TASK_IDLE],
    };
    ptick_recorder_release(recorder);
    PTICK_SYSCALL(SYS_prctl, PR_GET_NAME, snapshot->thread_name);
}

static void add_reading(struct ptick_arena_readings *readings, enum measure measure,
                        int64_t value) {
    readings->present |= MEASURE_BIT(measure);
    readings->values[measure] = value;
}

static void snapshot_range(const struct ptick_snapshot *from, const struct ptick_snapshot *to,
                           const char *phase, const char *purpose) {
    struct caller caller = PTICK_CALLER();
    struct probe_name id = ptick_marker_id(PTICK_KIND_REGION, phase, "range");
    id.labels[PTICK_LABEL_PHASE] = id.name;
    id.labels[PTICK_LABEL_PURPOSE] = purpose;
    uint64_t ticks = to->ticks > from->ticks ? to->ticks - from->ticks : 0;
    struct ptick_arena_readings readings = {0};
    if (from->thread_id == to->thread_id) { /* one thread's clocks say nothing of another's */
        add_reading(&readings, MEASURE_CPU, to->cpu_ns - from->cpu_ns);
        add_reading(&readings, MEASURE_USER, to->user_ns - from->user_ns);
        add_reading(&readings, MEASURE_IDLE, 0);
        ptick_measures_fit(&readings, ptick_ticks_to_ns(ticks));
        if (from->allocated_bytes >= 0)
            add_reading(&readings, MEASURE_ALLOC_BYTES,
                        to->allocated_bytes - from->allocated_bytes);
        if (to->tasks > from->tasks) {
            add_reading(&readings, MEASURE_TASKS, to->tasks - from->tasks);
            add_reading(&readings, MEASURE_TASK_IDLE, to->task_idle_ns - from->task_idle_ns);
        }
    }
    if (from->heap_bytes >= 0)
        add_reading(&readings, MEASURE_HEAP, to->heap_bytes - from->heap_bytes);
    ptick_marker_past(ptick_marker_probe(&id, caller), from->ticks, ticks, &readings, caller);
}

static ptick_handle pool_create(const char *purpose) {
    return (uintptr_t)ptick_pool_probe(purpose, PTICK_CALLER());
}

static void task_begin(ptick_handle pool) {
    ptick_task_enter((struct probe *)(uintptr_t)pool, PTICK_CALLER());
}

static void task_end(ptick_handle pool) {
    ptick_task_leave((struct probe *)(uintptr_t)pool, PTICK_CALLER());
}

PTICK_EXPORT extern const struct ptick_table_ ptick_table_1;
const struct ptick_table_ ptick_table_1 = {
    .size = sizeof(struct ptick_table_),
    .begin_site = begin_site,
    .end_site = end_site,
    .begin = begin,
    .end = end,
    .range_begin = range_begin,
    .range_end = range_end,
    .counter_add = counter_add,
    .event = event,
    .pause_event = pause_event,
    .set_paused = set_paused,
    .span_state = span_state,
    .span_reset = span_reset,
    .measure_register = ptick_totals_register,
    .measure_total = ptick_totals_read,
    .snapshot_take = snapshot_take,
    .snapshot_range = snapshot_range,
    .pool_create = pool_create,
    .task_begin = task_begin,
    .task_end = task_end,
    .begin_scope = ptick_scope_begin,
    .end_scope = ptick_scope_end,
    .tag = tag,
};
