/* recorder.h: a thread's shadow stack and call tree, and the gate that guards them.
 *
 * Recording a call takes dozens of stores. Only one thread makes them, so they need no lock. But a
 * signal handler can come between any two and make hooked calls itself, and blocking signals would
 * cost two system calls a call. So whoever works on a recorder first closes its gate, with a plain
 * store. A handler that finds the gate closed uses a nested recorder instead.
 *
 * The gate is compared with ptick_alive rather than with a constant. That one comparison also sends
 * away a thread that has no recorder yet, ptick's own calls, and a child that has just been forked.
 *
 * Invariants:
 * - A running thread's recorder is changed only by that thread, with the gate closed. The one
 *   exception is x86-64's counting trampoline, whose updates are one instruction each.
 * - A closed gate holds the stack pointer of who closed it. A handler may leave by siglongjmp, and
 *   that is how threads.c later sees that the work will never be finished.
 * - So any prefix of the work leaves the recorder usable: a thing is complete before it is linked.
 * - root <= top <= last, and no frame above `top` has extras: the quick path does not clear them.
 */
#pragma once

#include "core/base/invariant.h"
#include "preload/arch/offsets.h"
#include "preload/measure/measures.h"
#include "preload/record/tree.h"
#include "preload/support/cold.h"
#include "preload/support/pause.h"

/* What a call with measures, spans or splits carries beside its frame. */
struct extras {
    struct extras *next_free;
    uint64_t args[PTICK_VALUE_ARGS];
    struct ptick_arena_readings readings;
};

/* An open call or region. It holds times only: the program never returns by way of it. */
struct frame {
    uintptr_t sp; /* a region has that of the frame below, unless it can be suspended */
    struct node *node;
    struct path *path;     /* what its callees go under */
    uint64_t start;        /* a ghost has that of the frame below */
    uint64_t origin;       /* `start` on the clock that stands still in pauses */
    uint64_t inside;       /* ticks spent in frames above */
    struct extras *extras; /* NULL in all frames above the top */
    uint64_t args[PTICK_ARGS];
    /* Where a collector sees it. This belongs to the level of the stack, and is NULL elsewhere. */
    struct ptick_arena_open_call *shown;
};

/* See cut.c. */
struct cut {
    bool must_cut; /* until the next check, new paths get no node */
    uint32_t refusals;
    size_t nodes_paid;   /* the tree may have this many */
    uint64_t paid_until; /* the time that has gone into that */
    uint64_t longest;    /* a cut call that takes more ticks is placed */
    uint32_t *depths;    /* by the probe's index: of its outermost frame, if it has one */
    uint32_t depth_count;
    uint64_t noted_until; /* frames that started before this are in `depths` */
    bool notes_keep_up;   /* so are all that are cut: the matcher has made none since they were */
};

/* Higher than any stack, so that the root encloses everything. */
#define ROOT_SP ((uintptr_t)1 << 62)
#define CONTROL_UNSEEN UINT32_MAX

struct recorder {
    /* GATE_OPEN, or the stack pointer of whoever closed it. */
    volatile uintptr_t gate;
    const _Atomic uint32_t *control; /* the image's */
    uint32_t control_seen;    /* while `control` has this value, nothing was paused or reset */
    uint32_t counting_limit;  /* the length of `counting_nodes` */
    struct frame *top, *last; /* the innermost open frame, and the last that there is room for */
    struct node **counting_nodes; /* by the probe's `index` */
    int64_t events_until_check;   /* begins and ends; see cost.h */
    struct node **guess;          /* where the next begin looks first for its node */
    struct tree tree;

    struct cut cut;
    struct node *first_guess;
    uint32_t left_in_burst;     /* events; see cost.c */
    uint64_t paused_when_held;  /* ptick_paused_ticks: an end is stamped before it is matched */
    bool is_inherited;          /* it is from before a fork, and its numbers are the parent's */
    bool has_suspending_scopes; /* or has had: if not, nobody need look for them */
    struct frame *root;         /* stands for the thread itself */
    size_t unpushed;            /* open regions that the stack had no room for */
    uint64_t era; /* ptick_pending_era() as of the last reset that it has carried out */
    struct extras *free_extras;
    struct held_locks *held_locks;       /* of locks/; made on first need */
    struct capture_slots *capture_slots; /* of captures.c; made on first need */
    struct pending *chain;               /* scratch for resuming calls */
    uintptr_t signal_stack, signal_stack_size;
    uintptr_t own_stack_end, own_stack_size; /* a guess, on the large side */
    struct thread_totals totals;
    uint64_t first_calls;          /* that --sample has timed; see outcome.c */
    uint64_t random;               /* the state of --sample's generator */
    uint64_t stacks_paid_until_ns; /* see take_stack in slowest.c */
    uint64_t serial;               /* of its thread; never repeats */

    struct recorder *nested; /* for signal handlers that interrupt work on this one */
    struct recorder *next;
    uintptr_t thread_pointer; /* pthread_self() */
    uint32_t epoch;           /* of the image that its tree is in */
    _Atomic int life;         /* see threads.c */
};

/* The first word is GATE_OPEN once ptick has started. The kernel wipes the page in a forked child,
 * however it was forked. */
extern PTICK_HIDDEN volatile uintptr_t ptick_alive[PTICK_PAGE_MAX / sizeof(uintptr_t)];

/* Close the gate if it is open. `sp` is the stack pointer of the hooked call or the marker. */
static inline bool ptick_recorder_try_hold(struct recorder *recorder, uintptr_t sp) {
    if (PTICK_UNLIKELY(recorder->gate != ptick_alive[0]))
        return false;
    recorder->gate = sp;
    atomic_signal_fence(memory_order_seq_cst);
    recorder->paused_when_held = ptick_paused_ticks;
    return PTICK_LIKELY(!recorder->is_inherited); /* a signal handler may have forked just now */
}

static inline void ptick_recorder_release(struct recorder *recorder) {
    atomic_signal_fence(memory_order_seq_cst);
    recorder->gate = GATE_OPEN;
}

static inline bool ptick_on_own_stack(const struct recorder *recorder, uintptr_t address) {
    return recorder->own_stack_end - address < recorder->own_stack_size;
}

/* A new recorder with its gate open, or NULL. */
struct recorder *ptick_recorder_create(void);

/* Make room above the top frame; this moves the frames. False if the stack is full. */
bool ptick_recorder_reserve(struct recorder *recorder);

/* NULL without memory. */
struct extras *ptick_extras_take(struct recorder *recorder);
void ptick_extras_drop(struct recorder *recorder, struct frame *frame);

/* How many to pass over, so as to take one in `period`. Gaps are uniform around their mean, so that
 * no loop's period can line up with them. */
int32_t ptick_recorder_random_gap(struct recorder *recorder, uint32_t period);
