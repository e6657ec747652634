/* The trampolines' view of our structures, checked at compile time. */
#include "preload/arch/offsets.h"

#include "preload/probe/hook.h"
#include "preload/record/recorder.h"

#define CHECK(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #offset)

CHECK(hook, enter, HOOK_ENTER);
CHECK(hook, target, HOOK_TARGET);
CHECK(hook, probe, HOOK_PROBE);
CHECK(hook, probe_index, HOOK_PROBE_INDEX);
_Static_assert(sizeof(struct hook) == HOOK_SIZE, "HOOK_SIZE");

CHECK(recorder, gate, RECORDER_GATE);
CHECK(recorder, control, RECORDER_CONTROL);
CHECK(recorder, control_seen, RECORDER_CONTROL_SEEN);
CHECK(recorder, counting_limit, RECORDER_COUNTING_LIMIT);
CHECK(recorder, top, RECORDER_TOP);
CHECK(recorder, last, RECORDER_LAST);
CHECK(recorder, counting_nodes, RECORDER_COUNTING_NODES);
CHECK(recorder, events_until_check, RECORDER_EVENTS_UNTIL_CHECK);
CHECK(recorder, guess, RECORDER_GUESS);

CHECK(frame, sp, FRAME_SP);
CHECK(frame, node, FRAME_NODE);
CHECK(frame, path, FRAME_PATH);
CHECK(frame, start, FRAME_START);
CHECK(frame, origin, FRAME_ORIGIN);
CHECK(frame, inside, FRAME_INSIDE);
CHECK(frame, args, FRAME_ARGS);
CHECK(frame, shown, FRAME_SHOWN);
_Static_assert(sizeof(struct frame) == FRAME_SIZE, "FRAME_SIZE");
_Static_assert(PTICK_ARGS == 4, "the arguments that the trampoline keeps");

CHECK(ptick_arena_open_call, node, OPEN_CALL_NODE);
CHECK(ptick_arena_open_call, start, OPEN_CALL_START);

CHECK(node, key.site, NODE_SITE);
CHECK(node, key.probe, NODE_PROBE);
CHECK(node, key.parent, NODE_PARENT);
CHECK(node, path, NODE_PATH);
CHECK(node, stub, NODE_STUB);
CHECK(node, reach, NODE_REACH);
CHECK(node, after_begin, NODE_AFTER_BEGIN);
CHECK(node, after_end, NODE_AFTER_END);
CHECK(node, share_calls, NODE_SHARE_CALLS);
CHECK(node, share_ticks, NODE_SHARE_TICKS);
CHECK(node, caller_start, NODE_CALLER_START);
CHECK(node, shown, NODE_SHOWN);
CHECK(node, shown.quiet_below, NODE_QUIET_BELOW);
CHECK(node, shown.begun, NODE_BEGUN);
CHECK(node, shown.self, NODE_SELF);
CHECK(node, shown.time.sum, NODE_SUM);
CHECK(node, shown.time.fresh, NODE_FRESH);
CHECK(node, shown.untimed, NODE_UNTIMED);
CHECK(node, skip, NODE_SKIP);
CHECK(node, return_to, NODE_RETURN_TO);
CHECK(node, shown.time.unsorted.fresh, NODE_FRESH_COUNT);
_Static_assert(PTICK_FRESH_VALUES == FRESH_VALUES, "FRESH_VALUES");

_Static_assert(offsetof(struct node, shown.time.squares_low) == 192,
               "the quick path's three cache lines");
