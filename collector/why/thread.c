#include "collector/why/thread.h"

#include <errno.h>

#include "collector/why/now.h"
#include "core/profile/hist.h"

#define MS UINT64_C(1000000)

/* A sample costs the thread some 10 µs. The fine period resolves a rare stall of a few
 * milliseconds, so it is for the start of a call. It may be used for a tenth of the time, so a
 * thread that is always in long calls soon gets the coarse one. */
#define FINE_PERIOD_NS (MS / 4)
#define COARSE_PERIOD_NS MS
#define FINE_LASTS_NS (10 * MS)
#define FINE_SHARE 10
#define FINE_ALLOWANCE_NS (50 * MS)
#define GLANCE_PERIOD_NS (50 * MS)

/* Samplers are scarce. One that has had nothing to do for this long is given up. */
#define LINGER_NS (100 * MS)

/* A short call is explained when a snapshot shows it, which is at the end of its interval. */
#define HISTORY_NS (3000 * MS)
enum { MOST_SIGHTINGS = 1 << 15 };

/* A look at a thread with no new switch, or one of a pool that has only ever slept, is rarely news.
 */
#define SLEEPER_LEFT_NS (16 * MS)

#define RUNNER_LEFT_NS (14 * MS) /* its samples must fit a small ring */
#define ACTIVITY_LASTS_NS (1000 * MS)

static void set_activity(struct ptick_activity *activity, uint64_t at_ns,
                         struct ptick_shared_cause *shared) {
    ptick_shared_cause_use(shared);
    ptick_shared_cause_leave(activity->shared);
    *activity = (struct ptick_activity){at_ns, shared};
}

static void note_activity(struct ptick_watched_thread *thread, uint64_t at_ns,
                          struct ptick_shared_cause *shared) {
    set_activity(&thread->latest, at_ns, shared);
    if (shared->cause.frames.count)
        set_activity(&thread->latest_with_stack, at_ns, shared);
}

static void note_look(struct ptick_watched_thread *thread, const struct ptick_look *look) {
    PTICK_EACH (sample, &thread->sampler.samples)
        note_activity(thread, sample->at_ns, sample->shared);
    struct ptick_shared_cause *shared = look->shared
                                            ? ptick_shared_cause_use(look->shared)
                                            : ptick_shared_cause_create(look->status.state);
    note_activity(thread, look->at_ns, shared);
    ptick_shared_cause_leave(shared);
    thread->refusal = look->refusal ? look->refusal : thread->refusal;
}

struct ptick_activity ptick_thread_activity(const struct ptick_watched_thread *thread) {
    struct ptick_activity latest = thread->latest, with_stack = thread->latest_with_stack;
    if (!with_stack.at_ns || latest.at_ns - with_stack.at_ns > ACTIVITY_LASTS_NS)
        return latest;
    /* A look never has the stack of running code, and the last may have seen only its death. */
    bool both_run = latest.shared->cause.state == PTICK_STATE_RUNNING &&
                    with_stack.shared->cause.state == PTICK_STATE_RUNNING;
    return both_run || thread->has_ended ? with_stack : latest;
}

static bool take_look(struct ptick_watched_thread *thread, struct ptick_unwinder *unwinder,
                      struct ptick_look *look) {
    int err =
        thread->has_ended ? -ESRCH : ptick_look_take(thread->task, unwinder, &thread->look, look);
    thread->has_ended = err == -ESRCH;
    if (err < 0 && !thread->has_ended)
        thread->look_error = -err;
    return err == 0;
}

static void set_sampler(struct ptick_watched_thread *thread, uint64_t period_ns, bool faults) {
    int err = ptick_sampler_set(&thread->sampler, thread->task.tid, period_ns, faults);
    if (err < 0 && err != -ESRCH)
        thread->sampler_error = -err;
}

static void steer_sampler(struct ptick_watched_thread *thread, bool is_wanted, uint64_t now_ns) {
    uint64_t debt_ns = PTICK_MAX(thread->fine_debt_ns, now_ns) - now_ns;
    uint64_t most_ns = FINE_ALLOWANCE_NS * FINE_SHARE;
    /* Going back to the fine period takes less debt than staying, or it would flap. */
    bool is_fine =
        debt_ns < (thread->sampler.period_ns == COARSE_PERIOD_NS ? most_ns / 2 : most_ns);
    is_fine &= now_ns < thread->urgent_ns + FINE_LASTS_NS;
    if (now_ns - thread->ran_ns > LINGER_NS || thread->has_ended)
        ptick_sampler_close(&thread->sampler);
    else if (thread->has_budget)
        set_sampler(thread, is_wanted ? PTICK_THRIFT * COARSE_PERIOD_NS : 0, false);
    else
        set_sampler(thread, !is_wanted ? 0 : is_fine ? FINE_PERIOD_NS : COARSE_PERIOD_NS, true);
}

/* `look` is none if the thread is not attended to. */
static void read_events(struct ptick_watched_thread *thread, struct ptick_unwinder *unwinder,
                        const struct ptick_look *look, struct ptick_attention attention) {
    struct ptick_switches *switches = &thread->switches;
    uint64_t now_ns = look->at_ns ? look->at_ns : ptick_why_now_ns();
    size_t first = thread->sightings.count;
    ptick_sampler_read(&thread->sampler, unwinder, now_ns);
    if (thread->sampler.samples.count || attention.call_has_ended)
        ptick_switches_saw_it_run(switches);
    ptick_switches_read(switches, &thread->sampler, now_ns, &thread->sightings);
    if (attention.call_has_ended)
        ptick_running_flush(&switches->running, &thread->sightings);
    thread->has_ended |= switches->has_exited;
    if (look->at_ns)
        ptick_switches_refine(switches, &thread->look, look, &thread->sightings, first);
    bool runs = look->at_ns && (look->status.state == PTICK_STATE_RUNNING ||
                                (thread->look.at_ns && switches->has_run));
    if (runs && attention.is_wanted)
        thread->ran_ns = now_ns;
    if (thread->sampler.period_ns == FINE_PERIOD_NS && runs && thread->look.at_ns)
        thread->fine_debt_ns = PTICK_MAX(thread->fine_debt_ns, now_ns) +
                               PTICK_MIN(now_ns - thread->look.at_ns, MS) * FINE_SHARE;
}

static void count_faults(struct ptick_watched_thread *thread, const struct ptick_look *look) {
    const struct ptick_sample *sample = thread->switches.running.fault;
    ptick_sightings_add(&thread->sightings,
                        (struct ptick_sighting){
                            thread->look.at_ns, look->at_ns,
                            ptick_count_since(look->status.faults, thread->look.status.faults),
                            PTICK_SIGHTING_FAULTS, PTICK_STATE_RUNNING,
                            sample && sample->at_ns >= thread->look.at_ns ? sample->shared : NULL});
}

static void forget_old(ptick_sightings *sightings, uint64_t now_ns) {
    size_t half = sightings->count / 2;
    if (sightings->count > MOST_SIGHTINGS ||
        (half && sightings->items[half].to_ns + HISTORY_NS < now_ns))
        ptick_sightings_drop_first(sightings, half);
}

/* Its samples and switches wait in their rings, and to read them in one go is cheaper. */
static bool can_leave_running(struct ptick_watched_thread *thread, uint64_t now_ns) {
    struct ptick_switches *switches = &thread->switches;
    if (!thread->has_budget || !thread->look.at_ns ||
        now_ns - thread->look.at_ns > RUNNER_LEFT_NS || !switches->is_known ||
        switches->spell.state != PTICK_STATE_RUNNING || !switches->ring.header ||
        ptick_ring_room(&switches->ring) != switches->ring.size)
        return false;
    switches->spell.to_ns = now_ns;
    return true;
}

/* Nothing can be learnt from a thread that is known to sleep on. */
static bool can_skip(struct ptick_watched_thread *thread, uint64_t now_ns) {
    struct ptick_look *look = &thread->look;
    if (!look->at_ns || !(look->shared || look->refusal))
        return false;
    uint64_t patience_ns = ptick_look_patience_ns(look);
    uint64_t sleeper_left_ns = PTICK_MAX(8 * patience_ns, SLEEPER_LEFT_NS);
    if (!thread->switches.ring.header)
        return now_ns - look->at_ns < (thread->wants_switches ? sleeper_left_ns : patience_ns);
    if (!ptick_switches_still_asleep(&thread->switches) ||
        thread->switches.spell.shared != look->shared)
        return false;
    thread->switches.spell.to_ns = now_ns;
    return now_ns - look->at_ns < sleeper_left_ns;
}

static void open_switches(struct ptick_watched_thread *thread) {
    thread->wants_switches = false;
    /* The number is from the arena, and a perf event would take that of any process's thread. */
    thread->has_ended = ptick_task_status(thread->task, &(struct ptick_task_status){0}) == -ESRCH;
    int err = thread->has_ended ? 0 : ptick_switches_open(&thread->switches, thread->task.tid);
    thread->perf_error = err == -ESRCH ? 0 : -err;
}

size_t ptick_thread_observe(struct ptick_watched_thread *thread, struct ptick_unwinder *unwinder,
                            struct ptick_attention attention) {
    uint64_t now_ns = ptick_why_now_ns();
    thread->urgent_ns = attention.is_urgent ? now_ns : thread->urgent_ns;
    forget_old(&thread->sightings, now_ns);
    size_t first = thread->sightings.count;
    if (thread->wants_switches && !ptick_switches_are_scarce() && !thread->look.at_ns)
        open_switches(thread);
    if (attention.is_wanted && !attention.is_urgent &&
        (can_leave_running(thread, now_ns) || can_skip(thread, now_ns)))
        return first;
    struct ptick_look look = {0};
    if (attention.is_wanted || thread->look.at_ns)
        take_look(thread, unwinder, &look);
    if (look.at_ns && look.status.state == PTICK_STATE_RUNNING && !thread->switches.ring.header)
        look.sleeps = ptick_task_sleeps(thread->task);
    struct ptick_sighting last;
    if (thread->switches.ring.header)
        read_events(thread, unwinder, &look, attention);
    else if (look.at_ns && thread->look.at_ns)
        ptick_look_bridge(&thread->look, &look, &thread->sightings);
    else if (ptick_thread_pending(thread, &last))
        ptick_sightings_add(&thread->sightings, last);
    if (look.at_ns && thread->look.at_ns)
        count_faults(thread, &look);
    if (look.at_ns && attention.is_wanted)
        note_look(thread, &look);
    if (thread->switches.ring.header)
        steer_sampler(thread, attention.is_wanted, PTICK_MAX(now_ns, thread->ran_ns));
    /* A pool may have thousands of threads that only sleep, and /proc is enough for those. */
    if (thread->wants_switches && look.at_ns &&
        (look.status.state == PTICK_STATE_RUNNING || attention.call_has_ended))
        open_switches(thread);
    ptick_look_fini(&thread->look);
    thread->look = look;
    if (!attention.is_wanted)
        ptick_look_fini(&thread->look);
    return first;
}

bool ptick_thread_pending(const struct ptick_watched_thread *thread,
                          struct ptick_sighting *pending) {
    const struct ptick_look *look = &thread->look;
    if (thread->switches.ring.header) {
        *pending = thread->switches.spell;
        return ptick_switches_know_spell(&thread->switches);
    }
    *pending =
        (struct ptick_sighting){look->at_ns,
                                look->at_ns + PTICK_LOOK_REACH_NS + ptick_look_patience_ns(look),
                                0,
                                PTICK_SIGHTING_LOOK,
                                look->status.state,
                                look->shared};
    return look->at_ns;
}

void ptick_thread_glance(struct ptick_watched_thread *thread, struct ptick_unwinder *unwinder,
                         bool may_sample) {
    struct ptick_look look;
    ptick_sampler_read(&thread->sampler, unwinder, UINT64_MAX);
    if (!take_look(thread, unwinder, &look)) {
        PTICK_EACH (sample, &thread->sampler.samples)
            note_activity(thread, sample->at_ns, sample->shared);
        ptick_sampler_close(&thread->sampler);
        return;
    }
    note_look(thread, &look);
    ptick_look_fini(&thread->look);
    thread->look = look;
    if (look.status.state != PTICK_STATE_RUNNING)
        ptick_sampler_close(&thread->sampler);
    else if (may_sample && !thread->sampler_error)
        set_sampler(thread, GLANCE_PERIOD_NS, false);
}

void ptick_thread_rest(struct ptick_watched_thread *thread) {
    ptick_switches_close(&thread->switches);
    ptick_sampler_close(&thread->sampler);
    ptick_look_fini(&thread->look);
    ptick_sightings_fini(&thread->sightings);
    set_activity(&thread->latest, 0, NULL);
    set_activity(&thread->latest_with_stack, 0, NULL);
}
