#include "collector/why/switches.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/why/now.h"
#include "core/profile/hist.h"

/* A switch takes 16 bytes. Smaller rings for the rest leave locked memory to the samplers. */
enum { LARGE_RING = 32 << 10, SMALL_RING = 8 << 10, LEAST_RING = 4 << 10, LARGE_RINGS = 32 };

enum { PLENTIFUL_RINGS = 64 };

/* Each ends in its time. */
union record {
    struct perf_event_header header;
    uint64_t words[8];
};

static size_t open_count;

bool ptick_switches_are_scarce(void) {
    return open_count >= PLENTIFUL_RINGS;
}

/* Half of the limit on locked memory is left to the samplers. */
static bool has_room(void) {
    struct rlimit limit;
    return !ptick_switches_are_scarce() || geteuid() == 0 ||
           getrlimit(RLIMIT_MEMLOCK, &limit) < 0 ||
           open_count * (SMALL_RING + (size_t)getpagesize()) < limit.rlim_cur / 2;
}

int ptick_switches_open(struct ptick_switches *switches, pid_t tid) {
    if (!has_room())
        return -ENOBUFS;
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_DUMMY,
                                         .sample_type = PERF_SAMPLE_TIME,
                                         .sample_id_all = 1,
                                         .context_switch = 1,
                                         .task = 1,
                                         .exclude_kernel = 1};
    int err = ptick_ring_open(&switches->ring, &attributes, tid,
                              open_count < LARGE_RINGS ? LARGE_RING : SMALL_RING, LEAST_RING);
    open_count += err == 0;
    if (err == 0) /* there is one for each thread, and profiled processes need descriptors too */
        ptick_ring_drop_descriptor(&switches->ring);
    switches->spell.from_ns = switches->spell.to_ns = ptick_why_now_ns();
    return err;
}

bool ptick_switches_still_asleep(const struct ptick_switches *switches) {
    return switches->is_known && switches->spell.state >= PTICK_STATE_BLOCKED &&
           ptick_ring_room(&switches->ring) == switches->ring.size;
}

static void begin_spell(struct ptick_switches *switches, enum ptick_state state) {
    uint64_t at_ns = switches->asleep_ns = switches->spell.to_ns;
    ptick_shared_cause_leave(switches->spell.shared);
    switches->spell = (struct ptick_sighting){at_ns, at_ns, 0, PTICK_SIGHTING_SPELL, state};
}

bool ptick_switches_know_spell(const struct ptick_switches *switches) {
    const struct ptick_sighting *spell = &switches->spell;
    bool is_unseen = spell->state == PTICK_STATE_BLOCKED && switches->asleep_ns <= spell->from_ns &&
                     spell->to_ns - spell->from_ns > PTICK_UNSEEN_SLEEP_NS;
    return switches->is_known && !is_unseen;
}

/* The `amount` of a sleep is how much of its end may have been a wait for a CPU. */
static void end_spell(struct ptick_switches *switches, const struct ptick_sampler *sampler,
                      ptick_sightings *sightings) {
    struct ptick_sighting spell = switches->spell;
    if (!ptick_switches_know_spell(switches) || spell.from_ns == spell.to_ns)
        return;
    if (spell.state == PTICK_STATE_RUNNING) {
        ptick_running_add(&switches->running, sampler, spell.from_ns, spell.to_ns, sightings);
        switches->has_run = true;
    }
    spell.amount = ptick_count_since(spell.to_ns, switches->asleep_ns);
    ptick_sightings_add(sightings, spell);
}

void ptick_switches_saw_it_run(struct ptick_switches *switches) {
    if (!switches->is_known && switches->ring.header &&
        ptick_ring_room(&switches->ring) == switches->ring.size) {
        switches->spell.state = PTICK_STATE_RUNNING;
        switches->is_known = true;
    }
}

static void take_record(struct ptick_switches *switches, const struct ptick_sampler *sampler,
                        struct perf_event_header header, ptick_sightings *sightings) {
    bool is_switch = header.type == PERF_RECORD_SWITCH;
    bool leaves = is_switch && header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (!switches->is_known && (leaves || !is_switch)) {
        switches->spell.state = PTICK_STATE_RUNNING;
        switches->is_known = true;
    }
    end_spell(switches, sampler, sightings);
    begin_spell(switches, !leaves ? PTICK_STATE_RUNNING
                          : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                              ? PTICK_STATE_RUNNABLE
                              : PTICK_STATE_BLOCKED);
    switches->has_exited |= header.type == PERF_RECORD_EXIT;
    switches->is_known = !switches->has_exited;
    if (header.type == PERF_RECORD_FORK)
        switches->running.forked_ns = switches->spell.from_ns;
    else if (switches->spell.state == PTICK_STATE_BLOCKED || switches->has_exited)
        ptick_running_flush(&switches->running, sightings);
}

void ptick_switches_read(struct ptick_switches *switches, const struct ptick_sampler *sampler,
                         uint64_t until_ns, ptick_sightings *sightings) {
    union record record;
    bool has_lost = ptick_ring_room(&switches->ring) < 2 * sizeof record;
    switches->has_run = false;
    ptick_running_restart(&switches->running);
    for (; ptick_ring_peek(&switches->ring, &record, sizeof record);
         ptick_ring_pop(&switches->ring)) {
        if (record.header.type == PERF_RECORD_LOST) {
            switches->is_known = false;
            switches->spell.from_ns = UINT64_MAX; /* the next record says nothing of the past */
            continue;
        }
        uint64_t at_ns = record.words[PTICK_MIN((size_t)record.header.size, sizeof record) / 8 - 1];
        if (at_ns > until_ns && !has_lost)
            break;
        switches->spell.to_ns = PTICK_MAX(switches->spell.to_ns, at_ns);
        switches->spell.from_ns = PTICK_MIN(switches->spell.from_ns, switches->spell.to_ns);
        take_record(switches, sampler, record.header, sightings);
    }
    switches->spell.to_ns = PTICK_MAX(switches->spell.to_ns, until_ns);
    switches->spell.from_ns = PTICK_MIN(switches->spell.from_ns, switches->spell.to_ns);
    switches->is_known &= !has_lost;
    if (has_lost || (switches->is_known && switches->spell.state == PTICK_STATE_RUNNING)) {
        end_spell(switches, sampler, sightings);
        begin_spell(switches, PTICK_STATE_RUNNING);
    }
}

/* The records cannot tell when a sleeper was woken, only when it got a CPU. But the kernel sums all
 * waits for one, and what preemption does not account for was at the ends of the sleeps. */
static void split_off_waits(ptick_sightings *sightings, size_t first, uint64_t wait_ns) {
    size_t end = sightings->count;
    uint64_t possible_ns = 0;
    for (size_t i = first; i < end; i++) {
        const struct ptick_sighting *spell = &sightings->items[i];
        if (spell->kind == PTICK_SIGHTING_SPELL && spell->state == PTICK_STATE_RUNNABLE)
            wait_ns = ptick_count_since(wait_ns, spell->to_ns - spell->from_ns);
        else if (spell->kind == PTICK_SIGHTING_SPELL && spell->state != PTICK_STATE_RUNNING)
            possible_ns += spell->amount;
    }
    for (size_t i = first; i < end && wait_ns && possible_ns; i++) {
        struct ptick_sighting *sleep = &sightings->items[i];
        if (sleep->kind != PTICK_SIGHTING_SPELL || sleep->state < PTICK_STATE_BLOCKED)
            continue;
        double share = PTICK_MIN((double)wait_ns / (double)possible_ns, 1);
        uint64_t to_ns = sleep->to_ns;
        uint64_t woken_ns = sleep->to_ns -= (uint64_t)((double)sleep->amount * share);
        ptick_sightings_add(sightings,
                            (struct ptick_sighting){woken_ns, to_ns, 0, PTICK_SIGHTING_SPELL,
                                                    PTICK_STATE_RUNNABLE});
    }
}

void ptick_switches_refine(struct ptick_switches *switches, const struct ptick_look *previous,
                           const struct ptick_look *look, ptick_sightings *sightings,
                           size_t first) {
    if (previous->at_ns && first < sightings->count)
        split_off_waits(sightings, first,
                        ptick_count_since(look->times.wait_ns, previous->times.wait_ns));
    if (look->status.state == PTICK_STATE_RUNNING) {
        if (previous->at_ns && look->times.run_ns != previous->times.run_ns)
            ptick_switches_saw_it_run(switches);
        return;
    }
    /* A look takes a moment, and with a switch in it the state may be that of another spell. */
    bool is_same_spell = ptick_ring_room(&switches->ring) == switches->ring.size;
    if (!(look->shared || is_same_spell) || switches->has_exited ||
        (switches->is_known && switches->spell.state < PTICK_STATE_BLOCKED))
        return;
    switches->is_known = true;
    switches->asleep_ns = look->at_ns;
    switches->spell.state = look->status.state;
    ptick_shared_cause_leave(switches->spell.shared);
    switches->spell.shared = ptick_shared_cause_use(look->shared);
}

void ptick_switches_close(struct ptick_switches *switches) {
    open_count -= switches->ring.header != NULL;
    ptick_ring_close(&switches->ring);
    ptick_shared_cause_leave(switches->spell.shared);
    ptick_running_fini(&switches->running);
    *switches = (struct ptick_switches){0};
}
