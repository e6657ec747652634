#include "core/arena/snapshot_locks.h"

#include "core/arena/lock_layout.h"
#include "core/base/intern.h"

struct job {
    struct ptick_arena_reader *reader;
    struct ptick_locator locator;
    uint64_t now; /* where the record ends, in ticks */
    /* Many locks share a route, and the reader's budget allows for reading it once. */
    struct ptick_intern addresses;
    PTICK_ARRAY(struct ptick_arena_route) routes;
};

static ptick_route read_route(struct job *job, const struct ptick_arena_route *address) {
    uint32_t number;
    if (ptick_intern(&job->addresses, (const void *)&address, sizeof(void *), &number)) {
        struct ptick_arena_route *copy = PTICK_PUSH(&job->routes);
        PTICK_ARENA_READ(job->reader, address, copy);
    }
    const struct ptick_arena_route *from = &job->routes.items[number];
    ptick_route route = {0};
    for (uint32_t i = 0; i < from->depth && i < PTICK_ROUTE_DEPTH; i++) {
        uint32_t location = job->locator.locate(job->locator.context, from->frames[i]);
        if (location != PTICK_NONE)
            *PTICK_PUSH(&route) = location;
    }
    return route;
}

/* The waits that have not ended count up to now: in a deadlock there are no others. */
static void add_waiter(struct job *job, const struct ptick_arena_party *from,
                       struct ptick_contended_lock *lock) {
    uint32_t waiting = ptick_waiting_threads(from->waiting);
    uint64_t ticks = from->ticks;
    if (waiting)
        ticks += ptick_waiting_between(ticks, ptick_waiting_read(from->waiting, job->now));
    if (!ticks && !waiting)
        return;
    *PTICK_PUSH(&lock->waiters) =
        (struct ptick_lock_party){read_route(job, from->route), ticks, waiting};
    lock->wait_ticks += ticks - from->ticks;
    lock->waiting += waiting;
}

static void add_holder(struct job *job, const struct ptick_arena_party *from,
                       struct ptick_contended_lock *lock) {
    if (from->ticks)
        *PTICK_PUSH(&lock->holders) =
            (struct ptick_lock_party){read_route(job, from->route), from->ticks};
}

static void read_parties(struct job *job, const struct ptick_arena_parties *first,
                         __typeof__(add_holder) *add, struct ptick_contended_lock *lock) {
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(job->reader, first);
    struct ptick_arena_parties block;
    while (ptick_arena_step(job->reader, &walk, &block, sizeof block))
        for (int i = 0; i < PTICK_LOCK_PARTIES; i++)
            add(job, &block.items[i], lock);
}

static struct ptick_contended_lock read_lock(struct job *job, const struct ptick_arena_lock *from) {
    struct ptick_contended_lock lock = {
        .kind = from->kind,
        .address = from->address,
        .variable = from->variable.object
                        ? job->locator.locate(job->locator.context, from->variable)
                        : PTICK_NONE,
        .first = read_route(job, from->first),
        .waits = from->waits,
        .wait_ticks = from->ticks,
        .longest_ticks = from->longest_ticks,
        .owner = from->owner,
        .partial = from->partial,
    };
    read_parties(job, from->waiters, add_waiter, &lock);
    read_parties(job, from->holders, add_holder, &lock);
    add_waiter(job, &from->other_waiters, &lock);
    add_holder(job, &from->other_holders, &lock);
    if (lock.waiting && from->holder) {
        uint64_t reading = ptick_waiting_read(from->clock, job->now);
        add_holder(job,
                   &(struct ptick_arena_party){from->holder,
                                               ptick_waiting_between(from->held_from, reading)},
                   &lock);
    }
    return lock;
}

void ptick_snapshot_locks(struct ptick_arena_reader *reader, struct ptick_locator locator,
                          struct ptick_record *record) {
    if (reader->image.layout < 3 || !reader->live->watches_locks)
        return;
    record->watches_locks = true;
    double age_ticks = (double)(record->from_ns + record->wall_ns) * record->clock.hz / 1e9;
    struct job job = {reader, locator,
                      reader->image.start_ticks + (uint64_t)PTICK_MIN(age_ticks, 0x1p62)};
    const struct ptick_arena_item *newest = reader->live->locks.newest;
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(reader, newest);
    struct ptick_arena_lock from;
    while (ptick_arena_step(reader, &walk, &from, sizeof from)) {
        const struct ptick_arena_lock *address = walk.address;
        if (from.version % 2 == 0 && from.waits && from.kind < PTICK_LOCK_KINDS &&
            from.generation == reader->image.control / PTICK_GENERATION &&
            ptick_arena_still_has(reader, PTICK_ARENA_MEMBER(address, version),
                                  (const void *)&from.version, sizeof from.version))
            *PTICK_PUSH(&record->locks) = read_lock(&job, &from);
    }
    ptick_intern_fini(&job.addresses);
    PTICK_CLEAR(&job.routes);
}
