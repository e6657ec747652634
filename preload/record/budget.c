/* Each step that a function could take has a *rank*, and credit.h says which ranks are due. Short
 * functions rank low; rarely called ones get a bonus, and those that the user has named a large
 * one. Unhooking ranks only a little above sampling: the stalls of a long function are worth more
 * than the counts of several short ones.
 *
 * ptick has no thread, so all this happens in the calls that are weighed. Threads race over a
 * probe's figures; they are estimates anyway. */
#include "preload/record/budget.h"

#include "preload/probe/arena.h"
#include "preload/probe/config.h"
#include "preload/record/credit.h"
#include "preload/support/bytes.h"

/* So many calls of a function are always timed: more of a longer one, where they cost little. */
#define FEWEST_CALLS_TIMED 64
#define MOST_CALLS_TIMED 256
#define MOST_NODES_READ 64
#define RECENT_CALLS 4
#define MOST_ABOVE_RECENT 2
#define GAPS 16u                  /* so many make a mean */
#define PAUSED_CALLS_IN_A_TIMED 2 /* by their cost */
/* A step must save at least this part of the budget, of a call's duration. So long calls stay. */
#define LEAST_SAVING 16
/* A function is rare if all its calls together cost less than this part of the budget. */
#define RARE 256
#define WAIT_TO_UNHOOK_NS 40000000 /* of the program's CPU time */

/* Two ranks make a factor of two. */
enum { UNHOOKING = 2, OUTERMOST = 8, MOST_RARITY = 16, NAMED = RANK_NEVER / 2 };

static struct {
    unhook_fn *unhook;
    _Atomic uint64_t awaiting_sweep, sweep_cost; /* the second is UINT64_MAX during one */
} budget;

void ptick_budget_start(unhook_fn *unhook) {
    memset(&budget, 0, sizeof budget);
    budget.unhook = unhook;
    ptick_credit_start();
}

/* Twice the binary logarithm, rounded down; 0 for 0. */
static unsigned half_octaves(uint64_t value) {
    unsigned octave = 63 - (unsigned)__builtin_clzll(value | 1);
    return octave ? 2 * octave + (value >> (octave - 1) & 1) : 0;
}

/* On a busy machine a few waits for a CPU would make any hot function look long. So its calls count
 * for no more than a few times the longest of some recent ones. */
static unsigned __int128 usual_ticks(const struct ptick_arena_node *node) {
    uint64_t longest = 0;
    for (size_t i = 0; i < RECENT_CALLS; i++)
        longest = PTICK_MAX(longest, node->time.fresh[i]);
    unsigned __int128 most = (unsigned __int128)node->begun * longest * MOST_ABOVE_RECENT;
    return longest ? PTICK_MIN(most, node->time.sum) : node->time.sum;
}

/* As this thread has seen them; 0 while it has seen few. */
static uint64_t mean_duration(const struct node *node) {
    unsigned __int128 ticks = 0;
    uint64_t timed = 0, calls = 0;
    size_t nodes = 0;
    for (node = node->local->nodes; node && nodes < MOST_NODES_READ; node = node->next_of_probe) {
        ticks += usual_ticks(&node->shown) * node->shown.weight;
        timed += node->shown.begun * node->shown.weight;
        calls += node->shown.begun + node->shown.untimed;
        nodes++;
    }
    uint64_t mean = timed ? (uint64_t)(ticks / timed) + 1 : 0;
    uint64_t wanted = FEWEST_CALLS_TIMED * (1 + mean / (4 * ptick_credit.timing_cost + 1));
    return node || calls >= PTICK_MIN(wanted, (uint64_t)MOST_CALLS_TIMED) ? mean : 0;
}

static bool can_give_way(const struct probe *probe) {
    return probe->id.kind == PTICK_KIND_FUNCTION && probe->hooks_held && !probe->deadline_ns &&
           !probe->role && !ptick_probe_needs_return(probe);
}

/* Whether no function around it is both called often and still timed. */
static bool is_outermost(const struct node *node) {
    for (const struct path *path = node->path->up; path->up; path = path->up) {
        const struct throttle *outer = &((const struct probe *)path->key.probe)->base->throttle;
        if (outer->mean_ticks && outer->step == STEP_NONE)
            return false;
    }
    return !node->is_cut;
}

/* A function's calls since it was last weighed. */
struct weighing {
    struct probe *probe;
    uint32_t calls;
    uint64_t time, mean;       /* the program's meanwhile; of a call, or 0 if it is not known yet */
    uint64_t timing, counting; /* what a call costs that sampling would save, and the rest */
    bool is_outermost;
};

static unsigned rank_of(const struct weighing *weighing, enum throttle_step step) {
    uint64_t saving = step == STEP_SAMPLED ? weighing->timing : weighing->counting;
    if (!saving || !can_give_way(weighing->probe) ||
        (uint64_t)ptick_credit_earned_in(weighing->mean) > saving * LEAST_SAVING)
        return RANK_NEVER;
    unsigned rarity = half_octaves((uint64_t)ptick_credit_earned_in(weighing->time) /
                                   (saving * weighing->calls * RARE));
    unsigned rank = half_octaves(16 * weighing->mean / (ptick_credit.timing_cost + 1)) +
                    PTICK_MIN(rarity, (unsigned)MOST_RARITY);
    /* It is the last to see the stalls of all below it, and may stay if it alone fits. */
    if (weighing->is_outermost &&
        (uint64_t)ptick_credit_earned_in(weighing->mean) >= weighing->timing)
        rank += OUTERMOST;
    return PTICK_MIN(rank, NAMED - UNHOOKING - 1u) + (step == STEP_UNHOOKED ? UNHOOKING : 0) +
           (weighing->probe->is_named ? NAMED : 0);
}

/* Marks are only ever set: what was missed stays missed, though the function is hooked again. */
static void mark(struct probe *probe, uint64_t *when) {
    if (!*when)
        *when = ptick_read_clock(CLOCK_REALTIME);
    for (struct probe *row = probe->split ? ptick_probes : probe; row;
         row = probe->split ? row->next : NULL)
        if (row->base == probe && row->epoch == ptick_epoch)
            row->published->throttled = probe->throttled;
}

static bool is_to_be_unhooked(const struct probe *probe, void *context) {
    (void)context;
    if (probe->throttle.step != STEP_UNHOOKED)
        return false;
    mark(probe->base, &probe->base->throttled.unhooked_ns);
    return true;
}

static void sweep(void *argument) {
    budget.unhook(is_to_be_unhooked, argument);
}

/* A sweep goes through all hooks. So functions wait for one, and their calls are counted meanwhile,
 * until those have cost as much as the last sweep. */
static void await_sweep(uint64_t cost) {
    uint64_t last = budget.sweep_cost;
    if (atomic_fetch_add(&budget.awaiting_sweep, cost) + cost < last || last == UINT64_MAX ||
        !atomic_compare_exchange_strong(&budget.sweep_cost, &last, UINT64_MAX))
        return;
    struct pause pause = ptick_pause_begin();
    uint64_t before_ns = ptick_read_clock(CLOCK_THREAD_CPUTIME_ID);
    ptick_cold(sweep, NULL);
    uint64_t ns = ptick_read_clock(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    ptick_pause_end(pause);
    ptick_image->paused_ticks += ptick_ticks_in(ns);
    budget.awaiting_sweep = 0;
    budget.sweep_cost = ptick_ticks_in(ns);
}

static void judge(const struct weighing *weighing) {
    struct probe *probe = weighing->probe;
    unsigned sampling_rank = rank_of(weighing, STEP_SAMPLED);
    unsigned unhooking_rank = rank_of(weighing, STEP_UNHOOKED);
    ptick_credit_note(sampling_rank, weighing->timing * weighing->calls);
    ptick_credit_note(unhooking_rank, weighing->counting * weighing->calls);
    struct throttle *throttle = &probe->throttle;
    /* Ranks waver. So where sampling could be enough, unhooking waits to see what that saves. */
    bool may_unhook = weighing->counting > (uint64_t)ptick_credit_earned_in(weighing->mean) ||
                      (!weighing->timing && ptick_credit.program_time >= throttle->waits_until);
    if (throttle->step != STEP_UNHOOKED && may_unhook && ptick_credit_is_due(unhooking_rank))
        throttle->step = STEP_UNHOOKED;
    else if (throttle->step == STEP_NONE && ptick_credit_is_due(sampling_rank))
        throttle->step = STEP_SAMPLED;
    else
        return;
    throttle->waits_until = ptick_credit.program_time + ptick_ticks_in(WAIT_TO_UNHOOK_NS);
    ptick_probe_publish(probe); /* it has no row yet if all its calls were paused */
    mark(probe, &probe->throttled.sampled_ns);
}

static void settle(const struct weighing *weighing, struct pause *pause) {
    /* Each function's first calls are a passing cost, which no other should pay for. */
    if (weighing->mean)
        judge(weighing);
    uint64_t cost = (weighing->timing + weighing->counting) * weighing->calls;
    ptick_credit_spend(cost, pause);
    if (weighing->probe->throttle.step == STEP_UNHOOKED)
        await_sweep(cost);
}

void ptick_budget_weigh(const struct node *node, uint32_t calls, bool are_sampled,
                        struct pause *pause) {
    struct probe *probe = ptick_node_probe(node)->base;
    if (!ptick_credit.share || !node->path || probe->is_own)
        return;
    struct throttle *throttle = &probe->throttle;
    uint32_t count = ++throttle->weighings;
    if (!throttle->mean_ticks || count % 32 == 0 || !(count & (count - 1))) {
        uint64_t mean = mean_duration(node);
        throttle->mean_ticks = mean ? mean : throttle->mean_ticks;
    }
    uint64_t timing = ptick_credit.timing_cost;
    uint64_t counting = ptick_credit.counting_cost + timing / (are_sampled ? calls : BUDGET_PERIOD);
    /* Chance can pick two of a rare function's calls in a row, which does not make it frequent. */
    throttle->between_weighings =
        PTICK_MAX(ptick_advance(ptick_credit.program_time, &throttle->weighed_at),
                  throttle->between_weighings / 2);
    settle(&(struct weighing){probe, calls, throttle->between_weighings, throttle->mean_ticks,
                              are_sampled ? 0 : ptick_count_since(timing, counting), counting,
                              !are_sampled && is_outermost(node)},
           pause);
}

/* Such calls have no duration. But they last no longer than the time from one to the next. */
void ptick_budget_weigh_paused(struct recorder *recorder, struct probe *probe) {
    struct pause pause = ptick_pause_begin();
    struct throttle *throttle = &probe->throttle;
    recorder->events_until_check = ptick_recorder_random_gap(recorder, BUDGET_PERIOD);
    uint64_t time = ptick_advance(ptick_credit.program_time, &throttle->weighed_at);
    uint32_t count = throttle->paused_weighings = PTICK_MIN(throttle->paused_weighings + 1, GAPS);
    throttle->gap_ticks = (throttle->gap_ticks * (count - 1) + time / BUDGET_PERIOD) / count;
    uint64_t mean = throttle->mean_ticks ? throttle->mean_ticks
                    : count < GAPS       ? 0
                                         : throttle->gap_ticks + 1;
    uint64_t cost = ptick_image->warm.timed / PTICK_COST_SCALE / PAUSED_CALLS_IN_A_TIMED + 1;
    ptick_credit_note_unseen(cost * BUDGET_PERIOD);
    settle(&(struct weighing){probe, BUDGET_PERIOD, time, mean, 0, cost}, &pause);
    ptick_pause_end(pause);
}
