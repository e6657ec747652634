/* switches.h: the kernel's record of each time that a thread gets or leaves a CPU, turned into
 * spells of one state. It tells a thread that went to sleep from one that was preempted. */
#pragma once

#include "collector/why/look.h"
#include "collector/why/running.h"

/* A zeroed one is closed. */
struct ptick_switches {
    struct ptick_ring ring;
    struct ptick_sighting spell; /* the one that is going on, which ends where reading has got to */
    bool is_known;               /* else no record has told its state yet */
    bool has_run;                /* in what was read last */
    bool has_exited;
    uint64_t asleep_ns; /* when a look last confirmed that it sleeps */
    struct ptick_running running;
};

/* Whether so many are open that the rest should be kept for threads that do something. */
bool ptick_switches_are_scarce(void);

/* 0, or an error as of ptick_ring_open. */
int ptick_switches_open(struct ptick_switches *switches, pid_t tid);

/* Whether the state of the spell that is going on can be trusted: see PTICK_UNSEEN_SLEEP_NS. */
bool ptick_switches_know_spell(const struct ptick_switches *switches);

/* Whether it is known to have slept on since the last reading. */
bool ptick_switches_still_asleep(const struct ptick_switches *switches);

/* Append the sightings up to `until_ns`, those of the sampler's samples too. A spell without a CPU
 * comes only when it is over. */
void ptick_switches_read(struct ptick_switches *switches, const struct ptick_sampler *sampler,
                         uint64_t until_ns, ptick_sightings *sightings);

/* Add what a look tells, which was taken just when the last reading ended. That reading's sightings
 * start at `first`, and began at the look `previous`, which may be none. */
void ptick_switches_refine(struct ptick_switches *switches, const struct ptick_look *previous,
                           const struct ptick_look *look, ptick_sightings *sightings, size_t first);

/* It has been seen to run, so if no record has come, it has had its CPU all along. */
void ptick_switches_saw_it_run(struct ptick_switches *switches);

void ptick_switches_close(struct ptick_switches *switches);
