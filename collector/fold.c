#include "collector/fold.h"

#include <string.h>
#include <sys/random.h>

#include "core/figures.h"
#include "core/intern.h"
#include "core/text.h"

/* Past these, threads share a name, call sites go unnamed, and the rest is left out. */
enum {
    MAX_THREADS = 256,
    MAX_LOCATIONS = 1 << 16,
    MAX_OCCURRENCES = 100000,
    MAX_WARNINGS = 100,
};

enum table {
    MEASURES,
    OBJECTS,
    LOCATIONS,
    THREADS,
    PROBES,
    PATHS,
    NODES,
    HOOKS,
    REFUSALS,
    WARNINGS,
    TABLES
};

typedef PTICK_ARRAY(uint32_t) indices;

struct ptick_fold {
    struct ptick_record sum;
    struct ptick_intern tables[TABLES]; /* from what tells an item apart to its index in `sum` */
    struct ptick_text key;
    PTICK_ARRAY(indices) slowest; /* a probe's places in sum.slow_calls, slowest first */

    /* While a record is added: where its items went, and how much later than `sum` it began. */
    const struct ptick_record *from;
    indices measures, threads, probes, paths;
    uint64_t lag_ticks;
};

static void key_text(struct ptick_fold *fold, const char *text) {
    ptick_text_puts(&fold->key, text ? "+" : "-");
    if (text)
        ptick_text_add(&fold->key, text, strlen(text) + 1);
}

static void key_number(struct ptick_fold *fold, uint64_t number) {
    ptick_text_add(&fold->key, &number, sizeof(number));
}

/* Use up the key, and return whether it is new. */
static bool intern(struct ptick_fold *fold, enum table table, uint32_t *index) {
    bool fresh = ptick_intern(&fold->tables[table], fold->key.data, fold->key.length, index);
    fold->key.length = 0;
    return fresh;
}

/* Whether the key is known, or the table is below `limit`. If not, the key is used up. */
static bool fits(struct ptick_fold *fold, enum table table, uint32_t limit) {
    if (fold->tables[table].count < limit ||
        ptick_intern_has(&fold->tables[table], fold->key.data, fold->key.length))
        return true;
    fold->key.length = 0;
    return false;
}

static uint32_t moved(const indices *map, uint32_t index) {
    return index < map->count ? map->items[index] : PTICK_NONE;
}

static void warn(struct ptick_fold *fold, const char *warning) {
    uint32_t index;
    key_text(fold, warning);
    if (!fits(fold, WARNINGS, MAX_WARNINGS))
        key_text(fold, warning = "folded processes had more warnings than are kept");
    if (intern(fold, WARNINGS, &index))
        ptick_strings_add(&fold->sum.warnings, warning);
}

static uint32_t add_measure(struct ptick_fold *fold, const char *name) {
    key_text(fold, name);
    uint32_t index;
    if (intern(fold, MEASURES, &index))
        ptick_strings_add(&fold->sum.measures, name);
    return index;
}

static uint32_t add_object(struct ptick_fold *fold, const struct ptick_object *from) {
    uint32_t index;
    key_text(fold, from->path);
    key_text(fold, from->build_id);
    if (!fits(fold, OBJECTS, MAX_LOCATIONS))
        return PTICK_NONE;
    if (intern(fold, OBJECTS, &index))
        *PTICK_PUSH(&fold->sum.objects) =
            (struct ptick_object){ptick_strdup(from->path), ptick_strdup(from->build_id)};
    return index;
}

static uint32_t add_location(struct ptick_fold *fold, uint32_t location) {
    if (location == PTICK_NONE)
        return PTICK_NONE;
    const struct ptick_location *from = &fold->from->locations.items[location];
    /* The address of generated code means nothing in another process. */
    struct ptick_location place = {.object = PTICK_NONE};
    if (from->object != PTICK_NONE) {
        place.object = add_object(fold, &fold->from->objects.items[from->object]);
        place.offset = from->offset;
    }
    key_number(fold, place.object);
    key_number(fold, place.offset);
    if (!fits(fold, LOCATIONS, MAX_LOCATIONS)) {
        warn(fold, "folded processes had too many call sites to name them all");
        return PTICK_NONE;
    }
    uint32_t index;
    if (!intern(fold, LOCATIONS, &index))
        return index;
    PTICK_EACH (frame, &from->frames)
        *PTICK_PUSH(&place.frames) = (struct ptick_source_frame){
            ptick_strdup(frame->function), ptick_strdup(frame->file), frame->line};
    *PTICK_PUSH(&fold->sum.locations) = place;
    return index;
}

static uint32_t add_thread(struct ptick_fold *fold, const struct ptick_thread *from) {
    const char *name = from->name;
    key_text(fold, name);
    if (!fits(fold, THREADS, MAX_THREADS))
        key_text(fold, name = "(other)");
    uint32_t index;
    if (intern(fold, THREADS, &index))
        PTICK_PUSH(&fold->sum.threads)->name = ptick_strdup(name);
    struct ptick_thread *thread = &fold->sum.threads.items[index];
    thread->tid = thread->count ? 0 : from->tid;
    thread->count += from->count;
    return index;
}

static uint32_t add_probe(struct ptick_fold *fold, const struct ptick_probe *from) {
    key_text(fold, from->name);
    for (int i = 0; i < PTICK_LABELS; i++)
        key_text(fold, from->labels[i]);
    key_number(fold, from->kind);
    key_number(fold, from->via);
    key_number(fold, from->once);
    uint32_t index;
    if (intern(fold, PROBES, &index)) {
        struct ptick_probe *probe = PTICK_PUSH(&fold->sum.probes);
        *probe = *from;
        probe->name = ptick_strdup(from->name);
        for (int i = 0; i < PTICK_LABELS; i++)
            probe->labels[i] = ptick_strdup(from->labels[i]);
        *PTICK_PUSH(&fold->slowest) = (indices){0};
    }
    return index;
}

static uint32_t add_path(struct ptick_fold *fold, struct ptick_path path) {
    path.parent = moved(&fold->paths, path.parent);
    path.thread = moved(&fold->threads, path.thread);
    path.probe = moved(&fold->probes, path.probe);
    key_number(fold, path.parent);
    key_number(fold, path.thread);
    key_number(fold, path.probe);
    key_number(fold, path.recursive + 2u * path.detached);
    uint32_t index;
    if (intern(fold, PATHS, &index))
        *PTICK_PUSH(&fold->sum.paths) = path;
    return index;
}

static struct ptick_series *series_of(struct ptick_node *node, uint32_t measure) {
    PTICK_EACH (series, &node->series) {
        if (series->measure == measure)
            return series;
    }
    struct ptick_series *added = PTICK_PUSH(&node->series);
    added->measure = measure;
    return added;
}

static void add_node(struct ptick_fold *fold, const struct ptick_node *from) {
    struct ptick_node empty = {moved(&fold->paths, from->path), add_location(fold, from->site),
                               from->weight};
    key_number(fold, empty.path);
    key_number(fold, empty.site);
    key_number(fold, empty.weight);
    uint32_t index;
    if (intern(fold, NODES, &index))
        *PTICK_PUSH(&fold->sum.nodes) = empty;
    struct ptick_node *node = &fold->sum.nodes.items[index];
    node->abandoned += from->abandoned;
    node->open += from->open;
    node->untimed += from->untimed;
    node->unmatched += from->unmatched;
    node->self_ticks += from->self_ticks;
    node->value = (int64_t)((uint64_t)node->value + (uint64_t)from->value);
    ptick_hist_merge(&node->time, &from->time);
    PTICK_EACH (part, &from->series) {
        struct ptick_series *series = series_of(node, moved(&fold->measures, part->measure));
        ptick_hist_merge(&series->rises, &part->rises);
        ptick_hist_merge(&series->falls, &part->falls);
    }
}

static ptick_readings copy_readings(const struct ptick_fold *fold, const ptick_readings *from) {
    ptick_readings copy = {0};
    PTICK_EACH (reading, from)
        *PTICK_PUSH(&copy) =
            (struct ptick_reading){moved(&fold->measures, reading->measure), reading->value};
    return copy;
}

static struct ptick_slow_call copy_slow_call(struct ptick_fold *fold,
                                             const struct ptick_slow_call *from) {
    struct ptick_slow_call call = {.path = moved(&fold->paths, from->path),
                                   .site = add_location(fold, from->site),
                                   .tid = from->tid,
                                   .at_ticks = from->at_ticks + fold->lag_ticks,
                                   .ticks = from->ticks,
                                   .self_ticks = from->self_ticks,
                                   .result = from->result,
                                   .readings = copy_readings(fold, &from->readings)};
    memcpy(call.args, from->args, sizeof(call.args));
    PTICK_EACH (share, &from->shares)
        *PTICK_PUSH(&call.shares) =
            (struct ptick_share){moved(&fold->probes, share->probe), share->calls, share->ticks};
    PTICK_EACH (frame, &from->stack) {
        uint32_t location = add_location(fold, *frame);
        if (location == PTICK_NONE)
            break;
        *PTICK_PUSH(&call.stack) = location;
    }
    return call;
}

static void add_slow_call(struct ptick_fold *fold, const struct ptick_slow_call *from) {
    uint32_t probe = moved(&fold->probes, fold->from->paths.items[from->path].probe);
    indices *places = &fold->slowest.items[probe];
    if (places->count < PTICK_MAX(fold->sum.slowest, 1)) {
        *PTICK_PUSH(places) = (uint32_t)fold->sum.slow_calls.count;
        PTICK_PUSH(&fold->sum.slow_calls)->ticks = 0;
    }
    struct ptick_slow_call *calls = fold->sum.slow_calls.items;
    size_t rank = places->count - 1;
    struct ptick_slow_call *last = &calls[places->items[rank]];
    if (from->ticks < last->ticks)
        return;
    PTICK_CLEAR(&last->readings);
    PTICK_CLEAR(&last->shares);
    PTICK_CLEAR(&last->stack);
    for (; rank > 0 && calls[places->items[rank - 1]].ticks < from->ticks; rank--)
        calls[places->items[rank]] = calls[places->items[rank - 1]];
    calls[places->items[rank]] = copy_slow_call(fold, from);
}

static void add_occurrence(struct ptick_fold *fold, struct ptick_occurrence occurrence) {
    if (fold->sum.occurrences.count >= MAX_OCCURRENCES) {
        warn(fold, "folded processes traced more occurrences than are kept; counts are complete");
        return;
    }
    occurrence.probe = moved(&fold->probes, occurrence.probe);
    occurrence.thread = moved(&fold->threads, occurrence.thread);
    occurrence.at_ticks += fold->lag_ticks;
    occurrence.readings = copy_readings(fold, &occurrence.readings);
    *PTICK_PUSH(&fold->sum.occurrences) = occurrence;
}

static void add_hook(struct ptick_fold *fold, const struct ptick_hook_result *from) {
    key_text(fold, from->pattern);
    uint32_t index;
    if (intern(fold, HOOKS, &index))
        PTICK_PUSH(&fold->sum.hooks)->pattern = ptick_strdup(from->pattern);
    struct ptick_hook_result *hook = &fold->sum.hooks.items[index];
    hook->entries = PTICK_MAX(hook->entries, from->entries);
    hook->imports = PTICK_MAX(hook->imports, from->imports);
    hook->called |= from->called;
    if (!hook->nearest)
        hook->nearest = ptick_strdup(from->nearest);
    PTICK_EACH (refusal, &from->refusals) {
        key_number(fold, index);
        key_text(fold, refusal->name);
        key_text(fold, refusal->object);
        key_text(fold, refusal->why);
        if (intern(fold, REFUSALS, &(uint32_t){0}))
            *PTICK_PUSH(&hook->refusals) =
                (struct ptick_refusal){ptick_strdup(refusal->name), ptick_strdup(refusal->object),
                                       ptick_strdup(refusal->why), refusal->fallback};
    }
}

static uint64_t to_ticks(const struct ptick_record *record, uint64_t ns) {
    double ticks = (double)ns * record->clock.hz / 1e9;
    return ticks < 0x1p63 ? (uint64_t)ticks : (uint64_t)1 << 63;
}

/* The sum lasts from the first start to the last end. */
static void add_lifetime(struct ptick_fold *fold, const struct ptick_record *from) {
    struct ptick_record *sum = &fold->sum;
    if (from->start_ns < sum->start_ns) {
        uint64_t earlier_ns = sum->start_ns - from->start_ns;
        PTICK_EACH (call, &sum->slow_calls)
            call->at_ticks += to_ticks(sum, earlier_ns);
        PTICK_EACH (occurrence, &sum->occurrences)
            occurrence->at_ticks += to_ticks(sum, earlier_ns);
        sum->start_ns = from->start_ns;
        sum->wall_ns += earlier_ns;
    }
    uint64_t lag_ns = from->start_ns - sum->start_ns;
    fold->lag_ticks = to_ticks(sum, lag_ns);
    sum->setup_ns += from->setup_ns;
    sum->wall_ns = PTICK_MAX(sum->wall_ns, lag_ns + from->wall_ns);
    if (from->end != sum->end || from->exit_code != sum->exit_code || from->signal != sum->signal) {
        sum->end = PTICK_END_UNKNOWN;
        sum->exit_code = -1;
        sum->signal = 0;
    }
    sum->images += from->images;
    sum->revision++;
    sum->slowest = PTICK_MAX(sum->slowest, from->slowest);
}

void ptick_fold_add(struct ptick_fold *fold, const struct ptick_record *record) {
    fold->from = record;
    fold->measures.count = fold->threads.count = fold->probes.count = fold->paths.count = 0;
    add_lifetime(fold, record);
    PTICK_EACH (name, &record->measures)
        *PTICK_PUSH(&fold->measures) = add_measure(fold, *name);
    PTICK_EACH (thread, &record->threads)
        *PTICK_PUSH(&fold->threads) = add_thread(fold, thread);
    PTICK_EACH (probe, &record->probes)
        *PTICK_PUSH(&fold->probes) = add_probe(fold, probe);
    PTICK_EACH (path, &record->paths) {
        uint32_t index = add_path(fold, *path);
        *PTICK_PUSH(&fold->paths) = index;
    }
    PTICK_EACH (node, &record->nodes)
        add_node(fold, node);
    PTICK_EACH (call, &record->slow_calls)
        add_slow_call(fold, call);
    PTICK_EACH (occurrence, &record->occurrences)
        add_occurrence(fold, *occurrence);
    PTICK_EACH (hook, &record->hooks)
        add_hook(fold, hook);
    PTICK_EACH (warning, &record->warnings)
        warn(fold, *warning);
    fold->from = NULL;
}

struct ptick_fold *ptick_fold_create(const struct ptick_record *model, const char *program) {
    struct ptick_fold *fold = ptick_alloc(sizeof(*fold));
    fold->sum = (struct ptick_record){.rank = model->rank,
                                      .host = ptick_strdup(model->host),
                                      .program = ptick_strdup(program),
                                      .start_ns = model->start_ns,
                                      .end = model->end,
                                      .exit_code = model->exit_code,
                                      .signal = model->signal,
                                      .clock = model->clock,
                                      .sample = model->sample};
    if (getrandom(&fold->sum.id, sizeof(fold->sum.id), 0) < 0)
        fold->sum.id = (struct ptick_image_id){model->id.high, ~model->id.low};
    ptick_strings_add(&fold->sum.command, program);
    return fold;
}

bool ptick_fold_accepts(const struct ptick_fold *fold, const struct ptick_record *record) {
    const struct ptick_record *sum = &fold->sum;
    return strcmp(sum->host, record->host) == 0 && sum->rank == record->rank &&
           sum->sample == record->sample && sum->clock.source == record->clock.source &&
           ptick_rates_agree(sum->clock.hz, record->clock.hz);
}

const struct ptick_record *ptick_fold_record(const struct ptick_fold *fold) {
    return &fold->sum;
}

struct ptick_record ptick_fold_finish(struct ptick_fold *fold) {
    struct ptick_record sum = fold->sum;
    for (int i = 0; i < TABLES; i++)
        ptick_intern_fini(&fold->tables[i]);
    ptick_text_fini(&fold->key);
    PTICK_EACH (places, &fold->slowest)
        PTICK_CLEAR(places);
    PTICK_CLEAR(&fold->slowest);
    PTICK_CLEAR(&fold->measures);
    PTICK_CLEAR(&fold->threads);
    PTICK_CLEAR(&fold->probes);
    PTICK_CLEAR(&fold->paths);
    ptick_free(fold);
    return sum;
}
