/* offsets.h: the fields that trampolines touch. record/offsets.c holds them to the C structures. */
#pragma once

#define HOOK_ENTER 0
#define HOOK_TARGET 8
#define HOOK_PROBE 16
#define HOOK_PROBE_INDEX 24
#define HOOK_SIZE 64

#define RECORDER_GATE 0
#define RECORDER_CONTROL 8
#define RECORDER_CONTROL_SEEN 16
#define RECORDER_COUNTING_LIMIT 20
#define RECORDER_TOP 24
#define RECORDER_LAST 32
#define RECORDER_COUNTING_NODES 40
#define RECORDER_EVENTS_UNTIL_CHECK 48
#define RECORDER_GUESS 56

#define FRAME_SP 0
#define FRAME_NODE 8
#define FRAME_PATH 16
#define FRAME_START 24
#define FRAME_ORIGIN 32
#define FRAME_INSIDE 40
#define FRAME_ARGS 56
#define FRAME_SHOWN 88
#define FRAME_SIZE 96

#define OPEN_CALL_NODE 0
#define OPEN_CALL_START 8

#define NODE_SITE 8
#define NODE_PROBE 16
#define NODE_PARENT 24
#define NODE_PATH 32
#define NODE_STUB 40
#define NODE_REACH 48
#define NODE_AFTER_BEGIN 56
#define NODE_AFTER_END 64
#define NODE_SHARE_CALLS 72
#define NODE_SHARE_TICKS 80
#define NODE_CALLER_START 88
#define NODE_SHOWN 96
#define NODE_QUIET_BELOW 96
#define NODE_BEGUN 104
#define NODE_SELF 112
#define NODE_SUM 120
#define NODE_FRESH_COUNT 128
#define NODE_FRESH 136
#define NODE_UNTIMED 320
#define NODE_SKIP 328
#define NODE_RETURN_TO 376

#define FRESH_VALUES 24
#define GATE_OPEN 1

/* The words in which a trampoline has saved the program's registers start with the six arguments.
 * These are the indices of others, and where the hooked function's stack pointer is. */
#ifdef __x86_64__
#define PTICK_SAVED_RESULT 6
#define PTICK_SAVED_RETURN 11
#define PTICK_SAVED_SP(saved) ((uintptr_t)((saved) + 11))
/* Callers do not always align the stack, and the trampolines leave it so. */
#define PTICK_ALIGNS_STACK __attribute__((force_align_arg_pointer))
#else
#define PTICK_SAVED_RESULT 0
#define PTICK_SAVED_RETURN 19
#define PTICK_SAVED_SP(saved) ((uintptr_t)((saved) + 22))
#define PTICK_ALIGNS_STACK
#endif
