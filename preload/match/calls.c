#include "preload/match/calls.h"

#include "preload/arch/arch.h"
#include "preload/match/matcher.h"
#include "preload/probe/config.h"
#include "preload/record/threads.h"
#include "preload/support/stubs.h"

/* The hook of the call that is making a tail call at `sp`, if it is known. */
static const struct hook *tail_caller(const struct recorder *recorder, uintptr_t sp) {
    const struct frame *top = recorder->top;
    return top->sp == sp ? top->node->hook : NULL;
}

/* Whether to record a call. Not if the hook is for other callers. And not twice: a function can be
 * hooked both through an import and at its entry, which then sees a tail call from the first hook.
 */
static bool wants(const struct recorder *recorder, const struct hook *hook, uintptr_t site,
                  uintptr_t sp) {
    const struct hook *outer = ptick_is_stub(site) ? tail_caller(recorder, sp) : NULL;
    if (outer && outer->target == hook->address &&
        outer->probe->id.hidden == hook->probe->id.hidden &&
        outer->probe->is_ifunc == hook->probe->is_ifunc)
        return false;
    if (!ptick_hook_is_choosy(hook))
        return true;
    if (outer)
        site = outer->probe->id.via == PTICK_VIA_ENTRY ? outer->address : outer->target;
    const struct object *only = hook->only_caller;
    if (only)
        return site >= only->start && site < only->end;
    const struct object *caller = ptick_object_at(site);
    return !caller || !(caller->excluded_caller & hook->excluded_callers);
}

/* A function such as dlopen or setjmp acts on its return address, so it was given the real one in
 * place of a stub's. Hooked calls that reached it by tail calls now return unseen: count them only.
 */
static void give_up_tail_callers(struct recorder *recorder, uintptr_t sp) {
    for (struct frame *frame = recorder->top; frame->sp == sp; frame--) {
        if (!ptick_frame_is_call(frame))
            continue;
        if (!ptick_frame_is_ghost(frame)) {
            frame->node->shown.begun--;
            frame->node->shown.untimed++;
        }
        frame[-1].inside += frame->inside;
        ptick_frames_remove(recorder, frame);
    }
}

static uintptr_t enter(struct recorder *recorder, const struct beginning *call) {
    if (call->probe->role == ROLE_THROW) {
        ptick_frames_unwrap(recorder, call->sp);
    } else if (call->probe->role == ROLE_CATCH) {
        ptick_park_stale(recorder, call->sp, call->site);
        ptick_frames_rewrap(recorder, call->sp);
    }
    const struct frame *frame = ptick_match_begin(recorder, call);
    return frame ? frame->node->stub : 0;
}

static uintptr_t stub_for_call(struct hook *hook, const uint64_t args[6], uintptr_t sp,
                               uintptr_t *return_address) {
    if (PTICK_UNLIKELY(!__atomic_load_n(&hook->target, __ATOMIC_ACQUIRE)))
        ptick_hook_complete(hook);
    struct beginning call = {hook->probe, *return_address, sp, hook, args};
    if (call.probe->prepare)
        call.probe->prepare(hook);
    bool unwrapped = call.probe->role == ROLE_SEES_CALLER && ptick_is_stub(call.site);
    if (unwrapped)
        *return_address = ptick_real_return(call.site);
    else if (call.probe->prepare)
        return 0;

    struct recorder *recorder = ptick_recorder_hold(sp);
    if (!recorder) {
        ptick_count_without_recorder(call.probe);
        return 0;
    }
    uintptr_t stub = wants(recorder, hook, call.site, sp) ? enter(recorder, &call) : 0;
    if (unwrapped)
        give_up_tail_callers(recorder, sp);
    ptick_recorder_release(recorder);
    return stub;
}

PTICK_ALIGNS_STACK struct way_on ptick_on_entry(struct hook *hook, uint64_t *saved) {
    uintptr_t stub = stub_for_call(hook, saved, PTICK_SAVED_SP(saved), &saved[PTICK_SAVED_RETURN]);
    return (struct way_on){stub, hook->target};
}

/* A call ends together with those that made it by a tail call. */
static void leave(struct recorder *recorder, struct pending_key key, uint64_t result,
                  uint64_t now) {
    for (struct frame *frame; (frame = ptick_frame_returning(recorder, key));) {
        if (ptick_node_probe(frame->node)->base->role == ROLE_VFORK && !(int)result)
            return; /* the child is leaving on the parent's stack; the parent's return follows */
        bool tail_called = ptick_is_stub(ptick_node_site(frame->node));
        ptick_match_end(recorder, frame, now, result);
        if (!tail_called)
            return;
    }
}

PTICK_ALIGNS_STACK void ptick_match_return(const uint64_t *saved, uint64_t now) {
    uintptr_t sp = PTICK_SAVED_SP(saved);
    if (!now || ptick_config.clock == PTICK_CLOCK_MONOTONIC)
        now = ptick_now();
    struct recorder *recorder = ptick_recorder_hold(sp);
    if (!recorder)
        return;
    leave(recorder, (struct pending_key){{sp, saved[PTICK_SAVED_RETURN]}},
          saved[PTICK_SAVED_RESULT], now);
    ptick_recorder_release(recorder);
}
