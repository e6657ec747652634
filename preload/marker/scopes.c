/* A scope in a coroutine can be suspended. Others of its name then begin and end meanwhile, in any
 * order, and it may end on another thread. So its end cannot close "the latest region of that
 * name": the program keeps the start stamp in the scope, and the end looks for the frame with it.
 *
 * That frame may be on another thread's shadow stack, or on none, since a scope is dropped once it
 * is seen to be suspended (record/parking.h). The stamp is then enough to time it as a range. */
#include "preload/marker/scopes.h"

#include "preload/marker/quick_regions.h"
#include "preload/match/matcher.h"
#include "preload/probe/arena.h"
#include "preload/probe/config.h"

/* Whether the text cannot change for as long as the site exists. */
static bool is_constant(const char *name, const struct ptick_site_ *site) {
    const struct object *object = ptick_object_at((uintptr_t)site);
    for (size_t i = 0; object && i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            (uintptr_t)name - object->base - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* A site remembers the probe of its first name, if that is a constant. Other names are looked up
 * each time: the same buffer may hold a new text. */
static struct probe *look_up(struct ptick_site_ *site, const char *name, struct caller caller) {
    static const char never_matches[] = "";
    struct probe_name id = ptick_marker_id(PTICK_KIND_REGION, name, NULL);
    struct probe *probe = ptick_marker_probe(&id, caller);
    const char *unclaimed = NULL;
    if (probe && !site->name &&
        __atomic_compare_exchange_n(&site->name, &unclaimed,
                                    is_constant(name, site) ? name : never_matches, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        PTICK_STORE_RELEASE(site->probe, probe);
    return probe;
}

/* A C++20 coroutine keeps its variables on the heap, and a fiber on a stack of its own. */
static bool is_on_thread_stack(const struct recorder *recorder, const struct ptick_scope_ *scope,
                               uintptr_t sp) {
    return ptick_on_own_stack(recorder, sp) && (uintptr_t)scope - sp < recorder->own_stack_end - sp;
}

/* AddressSanitizer moves the variables of ordinary functions to the heap too. */
static bool has_address_sanitizer(void) {
    static enum { NOT_ASKED, ABSENT, PRESENT } answer;
    if (answer == NOT_ASKED)
        answer = ptick_dynamic_next("__asan_init") ? PRESENT : ABSENT;
    return answer == PRESENT;
}

PTICK_QUICK bool try_to_begin(struct ptick_scope_ *scope, struct caller caller,
                              enum quick_try attempt) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, caller.sp))
        return false;
    bool begun = ptick_region_begin_quickly(recorder, scope->region.probe, caller, attempt);
    if (PTICK_LIKELY(begun)) {
        scope->start = recorder->top->start;
        scope->era = recorder->era;
    }
    ptick_recorder_release(recorder);
    return begun;
}

static __attribute__((noinline)) void begin_slowly(struct ptick_scope_ *scope,
                                                   struct caller caller) {
    if (try_to_begin(scope, caller, SECOND_TRY))
        return;
    struct probe *probe = scope->region.probe;
    struct recorder *recorder = probe ? ptick_recorder_hold(caller.sp) : NULL;
    scope->start = 0;
    if (!recorder) {
        if (probe)
            ptick_count_without_recorder(probe);
        return;
    }
    struct beginning beginning = {probe, caller.site, caller.sp};
    beginning.can_suspend =
        !is_on_thread_stack(recorder, scope, caller.sp) && !has_address_sanitizer();
    const struct frame *frame = ptick_match_begin(recorder, &beginning);
    if (frame && !ptick_frame_is_ghost(frame))
        scope->start = frame->start;
    scope->era = recorder->era;
    ptick_recorder_release(recorder);
}

PTICK_QUICK void begin(struct ptick_scope_ *scope, struct probe *probe, struct caller caller) {
    scope->region.probe = probe;
    if (!try_to_begin(scope, caller, FIRST_TRY))
        begin_slowly(scope, caller);
}

static __attribute__((noinline)) void begin_by_name(struct ptick_scope_ *scope,
                                                    struct ptick_site_ *site, const char *name,
                                                    struct caller caller) {
    begin(scope, look_up(site, name, caller), caller);
}

void ptick_scope_begin(struct ptick_scope_ *scope, struct ptick_site_ *site, const char *name) {
    struct probe *probe = site->probe;
    if (PTICK_LIKELY(probe && site->name == name))
        begin(scope, probe, PTICK_CALLER());
    else
        begin_by_name(scope, site, name, PTICK_CALLER());
}

/* Scopes that are not timed have ghosts for frames, and any of those will do for any of them. */
static bool is_frame_of(const struct frame *frame, const void *argument) {
    const struct ptick_scope_ *scope = argument;
    return ptick_node_probe(frame->node) == scope->region.probe &&
           (ptick_frame_is_ghost(frame) ? 0 : frame->start) == scope->start;
}

/* `*now` is 0 until the clock has been read. */
PTICK_QUICK bool try_to_end(const struct ptick_scope_ *scope, struct caller caller, uint64_t *now,
                            enum quick_try attempt) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, caller.sp))
        return false;
    *now = *now ? *now : ptick_cpu_ticks();
    bool ended = PTICK_LIKELY(recorder->top->start == scope->start) &&
                 ptick_region_end_quickly(recorder, scope->region.probe, now, attempt);
    ptick_recorder_release(recorder);
    return PTICK_LIKELY(ended);
}

static __attribute__((noinline)) void end_slowly(const struct ptick_scope_ *scope,
                                                 struct caller caller, uint64_t now) {
    if (try_to_end(scope, caller, &now, SECOND_TRY))
        return;
    now = now && ptick_config.clock != PTICK_CLOCK_MONOTONIC ? now : ptick_now();
    struct probe *probe = scope->region.probe;
    struct recorder *recorder = probe ? ptick_recorder_hold(caller.sp) : NULL;
    if (!recorder)
        return;
    ptick_catch_up_with_reset(recorder);
    struct ptick_scope_ wanted = *scope;
    if (wanted.start && wanted.era != recorder->era)
        wanted.start = 0; /* a reset or a fork has made its frame a ghost */
    if (!ptick_match_region_end(recorder, caller.sp, caller.site, now, is_frame_of, &wanted)) {
        if (is_on_thread_stack(recorder, scope, caller.sp))
            ptick_record_unmatched(recorder, probe); /* a PTICK_END has closed it already */
        else if (wanted.start)
            ptick_range_adopt(recorder, probe, wanted.start, now);
        ptick_spans_at_end(recorder, probe, &(struct firing){caller.site, caller.sp});
    }
    ptick_recorder_release(recorder);
}

void ptick_scope_end(const struct ptick_scope_ *scope) {
    uint64_t now = 0;
    if (!try_to_end(scope, PTICK_CALLER(), &now, FIRST_TRY))
        end_slowly(scope, PTICK_CALLER(), now);
}
