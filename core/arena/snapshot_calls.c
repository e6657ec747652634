#include "core/arena/snapshot_calls.h"

#include <string.h>

#include "core/arena/nodes.h"
#include "core/arena/snapshot_locks.h"
#include "core/arena/snapshot_texts.h"

struct known_place {
    uint64_t key[2]; /* object and offset */
    uint32_t location;
    UT_hash_handle hh;
};

/* A thread's path enters the record only when something refers to it. */
struct waiting_path {
    struct ptick_arena_path path;
    uint32_t index; /* in the record, or PTICK_NONE */
    uint32_t below; /* scratch for add_path */
};

struct job {
    struct ptick_arena_reader *reader;
    const struct ptick_snapshot_names *names;
    struct ptick_record *record;
    uint32_t generation;
    struct ptick_node_reader *nodes;
    struct known_place *places;
    uint64_t detached_calls;
    PTICK_ARRAY(uint64_t) adopted; /* for each probe: calls that another node still counts too */
    uint32_t thread;
    PTICK_ARRAY(struct waiting_path) paths; /* of that thread */
};

static uint32_t add_location(struct job *job, struct ptick_arena_place place) {
    if (!place.object && !place.offset)
        return PTICK_NONE;
    uint64_t key[2] = {ptick_numbering_get(&job->names->objects, place.object), place.offset};
    struct known_place *known;
    HASH_FIND(hh, job->places, key, sizeof key, known);
    if (!known) {
        known = ptick_alloc(sizeof *known);
        memcpy(known->key, key, sizeof key);
        known->location = (uint32_t)job->record->locations.count;
        *PTICK_PUSH(&job->record->locations) =
            (struct ptick_location){.object = (uint32_t)key[0], .offset = key[1]};
        HASH_ADD(hh, job->places, key, sizeof key, known);
    }
    return known->location;
}

static uint32_t locate(void *job, struct ptick_arena_place place) {
    return add_location(job, place);
}

static void read_paths(struct job *job, const struct ptick_arena_path *address) {
    job->paths.count = 0;
    struct ptick_arena_path path;
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(job->reader, address);
    while (ptick_arena_step(job->reader, &walk, &path, sizeof path)) {
        /* A probe that is newer than our list of probes leaves its paths for the next snapshot. */
        path.probe = ptick_numbering_get(&job->names->probes, path.probe);
        if (path.parent > job->paths.count ||
            (path.parent && job->paths.items[path.parent - 1].path.probe == PTICK_NONE))
            path.probe = PTICK_NONE;
        *PTICK_PUSH(&job->paths) = (struct waiting_path){path, PTICK_NONE, 0};
    }
}

static uint32_t add_path(struct job *job, uint32_t number) {
    struct waiting_path *paths = job->paths.items;
    if (!number || number > job->paths.count || paths[number - 1].path.probe == PTICK_NONE)
        return PTICK_NONE;
    uint32_t below = 0;
    for (; number && paths[number - 1].index == PTICK_NONE; number = paths[below - 1].path.parent) {
        paths[number - 1].below = below;
        below = number;
    }
    uint32_t index = number ? paths[number - 1].index : PTICK_NONE;
    for (; below; below = paths[below - 1].below) {
        const struct ptick_arena_path *path = &paths[below - 1].path;
        *PTICK_PUSH(&job->record->paths) =
            (struct ptick_path){index, job->thread, path->probe, path->recursive, path->detached};
        index = paths[below - 1].index = (uint32_t)job->record->paths.count - 1;
    }
    return index;
}

/* Give the series the record's numbers for their measures, and drop those that have no values. */
static void name_series(const struct job *job, struct ptick_node *node) {
    size_t kept = 0;
    PTICK_EACH (series, &node->series) {
        series->measure = series->measure < PTICK_MEASURES_MAX
                              ? job->names->measures[series->measure]
                              : PTICK_NONE;
        if (series->measure != PTICK_NONE && (series->rises.count || series->falls.count)) {
            node->series.items[kept++] = *series;
        } else {
            ptick_hist_fini(&series->rises);
            ptick_hist_fini(&series->falls);
        }
    }
    node->series.count = kept;
}

/* A call that went elsewhere looks abandoned where it began; a span or a range looks open. */
static void cancel_adopted(const struct job *job, struct ptick_node *node, uint64_t *adopted) {
    const struct ptick_record *record = job->record;
    enum ptick_kind kind = record->probes.items[record->paths.items[node->path].probe].kind;
    uint64_t *left_behind = kind == PTICK_KIND_FUNCTION ? &node->abandoned : &node->open;
    uint64_t cancelled = PTICK_MIN(*left_behind, *adopted);
    *left_behind -= cancelled;
    *adopted -= cancelled;
}

static void add_node(struct job *job, struct ptick_read_node *read) {
    struct ptick_node *node = &read->node;
    if ((node->path = add_path(job, node->path)) == PTICK_NONE) {
        ptick_node_fini(node);
        return;
    }
    bool wants_site = job->reader->purpose == PTICK_SNAPSHOT_WHOLE;
    node->site = wants_site ? add_location(job, read->site) : PTICK_NONE;
    name_series(job, node);
    cancel_adopted(job, node, &read->adopted);
    const struct ptick_path *path = &job->record->paths.items[node->path];
    job->adopted.items[path->probe] += read->adopted;
    job->detached_calls += path->detached ? node->time.count : 0;
    *PTICK_PUSH(&job->record->nodes) = *node;
}

static void read_readings(struct job *job, const struct ptick_arena_readings *address,
                          ptick_readings *readings) {
    struct ptick_arena_readings from;
    if (!PTICK_ARENA_READ(job->reader, address, &from))
        return;
    for (unsigned i = 0; i < PTICK_MEASURES_MAX; i++)
        if (from.present >> i & 1 && job->names->measures[i] != PTICK_NONE)
            *PTICK_PUSH(readings) = (struct ptick_reading){job->names->measures[i], from.values[i]};
}

static uint64_t since_start(const struct job *job, uint64_t ticks) {
    uint64_t start = job->reader->image.start_ticks;
    return ticks > start ? ticks - start : 0;
}

static void add_slow_call(struct job *job, const struct ptick_arena_slow_call *address,
                          const struct ptick_arena_slow_call *from, ptick_slow_calls *calls) {
    struct ptick_slow_call call = {
        .path = from->version % 2 ? PTICK_NONE : add_path(job, from->path),
        .tid = from->tid,
        .at_ticks = since_start(job, from->start),
        .ticks = from->ticks,
        .self_ticks = PTICK_MIN(from->self, from->ticks),
        .result = from->result,
        .ordinal = from->ordinal,
    };
    if (call.path == PTICK_NONE)
        return;
    call.site = add_location(job, from->site);
    memcpy(call.args, from->args, sizeof call.args);
    read_readings(job, from->readings, &call.readings);
    ptick_arena_read_captures(job->reader, from->captures, &call.captures);
    for (unsigned i = 0; i < from->share_count && i < PTICK_SHARES; i++) {
        struct ptick_share share = from->shares[i];
        share.probe = ptick_numbering_get(&job->names->probes, share.probe);
        if (share.probe != PTICK_NONE)
            *PTICK_PUSH(&call.shares) = share;
    }
    struct ptick_arena_stack stack = {0};
    PTICK_ARENA_READ(job->reader, from->stack, &stack);
    for (unsigned i = 0; i < stack.depth && i < PTICK_STACK_DEPTH; i++) {
        uint32_t location = add_location(job, stack.frames[i]);
        if (location != PTICK_NONE)
            *PTICK_PUSH(&call.stack) = location;
    }
    if (ptick_arena_still_has(job->reader, PTICK_ARENA_MEMBER(address, version),
                              (const void *)&from->version, sizeof from->version))
        *PTICK_PUSH(calls) = call;
    else
        ptick_slow_call_fini(&call);
}

static void read_slow_calls(struct job *job, struct ptick_arena_walk walk,
                            ptick_slow_calls *calls) {
    struct ptick_arena_slow_call call;
    while (ptick_arena_step(job->reader, &walk, &call, sizeof call))
        add_slow_call(job, walk.address, &call, calls);
}

static uint32_t add_thread(struct job *job, uint32_t tid, uint64_t count, const char *name) {
    *PTICK_PUSH(&job->record->threads) = (struct ptick_thread){
        count > 1 ? 0 : tid, count, ptick_strndup(name, strnlen(name, PTICK_THREAD_NAME_SIZE))};
    return (uint32_t)job->record->threads.count - 1;
}

static void read_thread(struct job *job, const struct ptick_arena_thread *thread) {
    /* Nodes and slow calls are counted first, so that all of their paths are there to be read. */
    ptick_node_reader_begin(job->nodes, thread->nodes);
    struct ptick_arena_walk calls = PTICK_ARENA_WALK(job->reader, thread->slow_calls);
    read_paths(job, thread->paths);
    struct ptick_read_node node;
    while (ptick_node_reader_next(job->nodes, &node))
        add_node(job, &node);
    read_slow_calls(job, calls, &job->record->slow_calls);
    if (job->reader->purpose == PTICK_SNAPSHOT_WHOLE)
        read_slow_calls(job, PTICK_ARENA_WALK(job->reader, thread->misses), &job->record->misses);
}

static void read_threads(struct job *job) {
    PTICK_ARRAY(struct ptick_arena_thread) threads = {0};
    ptick_numbering numbering = {0};
    PTICK_ARENA_READ_LIST(job->reader, threads, &threads);
    PTICK_EACH (thread, &threads) {
        if (!thread->count)
            continue;
        job->thread = ptick_numbering_get(&numbering, thread->host);
        if (job->thread == PTICK_NONE)
            job->thread = add_thread(job, thread->tid, thread->count, thread->name);
        ptick_numbering_set(&numbering, thread->item.number, job->thread, threads.count);
        if (thread->generation == job->generation)
            read_thread(job, thread);
    }
    PTICK_CLEAR(&numbering);
    PTICK_CLEAR(&threads);
}

static void add_spilled(struct job *job) {
    struct ptick_record *record = job->record;
    uint32_t thread = PTICK_NONE;
    for (uint32_t probe = 0; probe < job->names->spilled.count; probe++) {
        uint64_t calls = job->names->spilled.items[probe];
        if (!calls)
            continue;
        if (thread == PTICK_NONE)
            thread = add_thread(job, 0, 1, "(any thread)");
        *PTICK_PUSH(&record->nodes) = (struct ptick_node){.path = (uint32_t)record->paths.count,
                                                          .site = PTICK_NONE,
                                                          .weight = 1,
                                                          .untimed = calls};
        *PTICK_PUSH(&record->paths) = (struct ptick_path){PTICK_NONE, thread, probe, false, true};
    }
}

static uint32_t thread_of(const struct ptick_record *record,
                          const struct ptick_arena_occurrence *occurrence) {
    uint32_t by_name = PTICK_NONE;
    for (uint32_t i = 0; i < record->threads.count; i++) {
        if (record->threads.items[i].tid == occurrence->tid)
            return i;
        if (!strncmp(record->threads.items[i].name, occurrence->thread, PTICK_THREAD_NAME_SIZE))
            by_name = i;
    }
    return by_name;
}

static void read_occurrences(struct job *job) {
    const struct ptick_arena_item *newest = job->reader->image.occurrences.newest;
    struct ptick_arena_walk walk = PTICK_ARENA_WALK(job->reader, newest);
    struct ptick_arena_occurrence from;
    while (ptick_arena_step(job->reader, &walk, &from, sizeof from)) {
        uint32_t probe = ptick_numbering_get(&job->names->probes, from.probe);
        if (probe == PTICK_NONE || from.generation != job->generation || from.version % 2)
            continue;
        struct ptick_occurrence occurrence = {probe, from.tid, thread_of(job->record, &from),
                                              since_start(job, from.start), from.ticks};
        read_readings(job, from.readings, &occurrence.readings);
        if (ptick_arena_still_has(job->reader, walk.address, &from, sizeof from))
            *PTICK_PUSH(&job->record->occurrences) = occurrence;
        else
            PTICK_CLEAR(&occurrence.readings);
    }
}

static void settle_adoptions(struct job *job) {
    struct ptick_record *record = job->record;
    size_t kept = 0;
    PTICK_EACH (node, &record->nodes) {
        cancel_adopted(job, node, &job->adopted.items[record->paths.items[node->path].probe]);
        if (node->time.count || node->abandoned || node->open || node->untimed || node->unmatched ||
            node->series.count)
            record->nodes.items[kept++] = *node;
    }
    record->nodes.count = kept;
}

void ptick_snapshot_calls(struct ptick_arena_reader *reader,
                          const struct ptick_snapshot_names *names, struct ptick_record *record) {
    struct job job = {reader, names, record, reader->image.control / PTICK_GENERATION};
    job.adopted.items = ptick_alloc(record->probes.count * sizeof(uint64_t));
    job.nodes = ptick_node_reader_create(reader);
    read_threads(&job);
    ptick_node_reader_destroy(job.nodes);
    if (job.detached_calls && reader->image.layout > 1) /* layout 1 counts them itself */
        ptick_losses_add(&record->losses, PTICK_LOSS_TREE_FULL, job.detached_calls, NULL, NULL);
    settle_adoptions(&job);
    add_spilled(&job);
    if (reader->purpose == PTICK_SNAPSHOT_WHOLE) {
        read_occurrences(&job);
        ptick_snapshot_locks(reader, (struct ptick_locator){locate, &job}, record);
    }

    struct known_place *place = job.places;
    HASH_CLEAR(hh, job.places);
    for (struct known_place *next; place; place = next) {
        next = place->hh.next;
        ptick_free(place);
    }
    PTICK_CLEAR(&job.adopted);
    PTICK_CLEAR(&job.paths);
}
