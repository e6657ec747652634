/* probe.h: the things that are measured, one for each row. They are never freed. */
#pragma once

#include "core/arena/layout.h"
#include "core/config/rules.h"
#include "preload/probe/ledger.h"
#include "preload/support/sys.h"

struct hook;
struct span;
struct split_rows;
struct allocator_call;
struct message_call;

/* Functions that need more from the matcher than a begin and an end. */
enum role {
    ROLE_NONE,
    ROLE_SEES_CALLER, /* acts on its return address, so it can be counted but not wrapped */
    ROLE_VFORK,       /* returns first in the child, on the parent's stack */
    ROLE_THROW,       /* starts an unwinder that cannot resume through a stub */
    ROLE_CATCH,       /* that unwinder is done */
};

/* One end of a span. */
struct trigger {
    struct trigger *next;
    struct span *span;
    bool begins, at_exit;
    struct ptick_value_rule key;
};

struct probe_name {
    const char *name, *labels[PTICK_LABELS];
    enum ptick_kind kind;
    enum ptick_via via;
    bool hidden; /* hooked for ptick's own ends, or filtered out: it has no row */
};

/* How far --budget has made a function give way, and what it knows of it: see record/budget.c. */
struct throttle {
    enum throttle_step { STEP_NONE, STEP_SAMPLED, STEP_UNHOOKED } step;
    uint32_t weighings, paused_weighings;
    uint64_t mean_ticks, gap_ticks, weighed_at, between_weighings, waits_until;
};

struct probe {
    struct probe_name id;
    struct probe *base;   /* itself, or the probe that this is a split row of */
    uint32_t index;       /* small and unique, to index each thread's counting nodes */
    uint32_t measures;    /* a bit each */
    uint64_t deadline_ns; /* 0 for none */
    enum ptick_idle idle;
    struct ptick_hooked hooked;
    struct throttle throttle;
    struct ptick_throttled throttled;
    bool is_named;       /* not only by a wildcard or a preset; or a wait. --budget spares it */
    uint32_t hooks_held; /* how many hooks give it calls to show */
    uint32_t setup;      /* the ptick_config.setup that its rules come from */
    bool traced;         /* each call is kept, for --trace */
    bool once;           /* a span that stays closed */
    bool is_own;         /* ptick measures itself with it */
    bool is_ifunc;       /* its calls go on to a function of another name */
    enum role role;
    void (*prepare)(struct hook *hook); /* optional; runs before each call, in any state */
    const struct allocator_call *allocator;
    size_t (*usable_size)(void *block); /* of that allocator; optional */
    const struct message_call *message; /* for a function of MPI that has bytes */
    struct trigger *triggers;           /* ends before begins */
    const struct ptick_split_rule *split;
    struct split_rows *rows;
    PTICK_ARRAY(const struct ptick_capture_rule *) captures;
    PTICK_ARRAY(struct ledger_entry *) patterns;
    struct probe *next;

    struct ptick_arena_probe *published; /* valid while `epoch` is ptick_epoch */
    uint32_t epoch;
};

/* Whether its calls must be followed to their return even when they are not timed. */
static inline bool ptick_probe_needs_return(const struct probe *probe) {
    return probe->base->allocator || probe->base->triggers;
}

static inline bool ptick_probe_can_wrap(const struct probe *probe) {
    return probe->base->role != ROLE_SEES_CALLER && probe->base->role != ROLE_THROW;
}

/* Whether a begin and an end are all there is to its calls. */
static inline bool ptick_probe_is_plain(const struct probe *probe) {
    const struct probe *base = probe->base;
    return !ptick_probe_needs_return(probe) && !base->measures && !base->traced && !base->role &&
           !base->split && !base->captures.count && !base->message;
}

/* Safe on the hot path. */

/* Tell the patterns that select it that one of their functions has been called. */
void ptick_probe_note_called(const struct probe *probe);

/* Its entry in the image, made on first need; NULL without room. */
struct ptick_arena_probe *ptick_probe_publish(struct probe *probe);

/* Count calls that there is no node for. */
void ptick_probe_spill(struct probe *probe, enum ptick_loss_code why, uint64_t calls);

/* The rest is for cold sections that hold this lock. */
extern PTICK_HIDDEN struct lock ptick_probes_lock;

/* Newest first. */
extern PTICK_HIDDEN struct probe *ptick_probes;

struct probe *ptick_probe_find(const struct probe_name *id);
/* Copies the strings. */
struct probe *ptick_probe_create(const struct probe_name *id);

/* Credit a pattern with the probe's calls. */
void ptick_probe_credit(struct probe *probe, struct ledger_entry *pattern);

void ptick_probes_after_fork(void);
