#include "core/arena/snapshot.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "core/arena/cost.h"
#include "core/arena/snapshot_calls.h"
#include "core/arena/snapshot_texts.h"
#include "core/base/cpu.h"

#define MOST_GUESTS 65536
#define CALLS_TO_SPREAD_PAUSES 1e6

int ptick_arena_list(const struct ptick_arena_map *map, ptick_arena_tenants *tenants) {
    const struct ptick_image *image = ptick_arena_image(map, PTICK_ARENA_OWNER);
    if (!image)
        return -EBADMSG;
    *PTICK_PUSH(tenants) = (struct ptick_arena_tenant){PTICK_ARENA_OWNER, image->id, image->pid};
    uint64_t offset = atomic_load(&((struct ptick_arena *)map->base)->newest_guest);
    struct ptick_loop_check loop = {0};
    for (int i = 0; i < MOST_GUESTS && (image = ptick_arena_image(map, offset)); i++) {
        *PTICK_PUSH(tenants) = (struct ptick_arena_tenant){offset, image->id, image->pid};
        offset = image->older_guest;
        if (ptick_loop_check_repeats(&loop, offset))
            break;
    }
    return 0;
}

static uint64_t now_ticks(const struct ptick_image *image) {
    return image->clock_source == PTICK_CPU_CLOCK ? ptick_cpu_ticks() : ptick_clock_monotonic_ns();
}

/* Threads clear their own numbers when they see the new generation. What belongs to no thread is
 * cleared here: the losses of the calls that are forgotten, and their use of --trace-limit. */
void ptick_arena_reset(struct ptick_image *image) {
    image->reset_ticks = now_ticks(image);
    for (int code = 0; code < PTICK_COUNTED_LOSSES; code++)
        image->loss_counts[code] = 0;
    image->traced = 0;
    if (image->layout > 1) {
        image->paused_ticks = 0;
        image->cpu_from_ns = image->cpu_ns;
    }
    image->occurrences.count = 0; /* what layout 1 goes by */
    atomic_fetch_add(&image->control, PTICK_GENERATION);
}

void ptick_arena_command(const struct ptick_arena_map *map, uint64_t offset,
                         enum ptick_arena_command command) {
    struct ptick_image *image = ptick_arena_image(map, offset);
    if (!image)
        return;
    if (command == PTICK_ARENA_PAUSE)
        atomic_fetch_or(&image->control, PTICK_PAUSED);
    else if (command == PTICK_ARENA_RESUME)
        atomic_fetch_and(&image->control, ~(uint32_t)(PTICK_PAUSED | PTICK_DELAYED));
    else
        ptick_arena_reset(image);
}

void ptick_arena_note_cpu(const struct ptick_arena_map *map, uint64_t offset, uint64_t cpu_ns) {
    struct ptick_image *image = ptick_arena_image(map, offset);
    if (image && image->layout > 1 && image->end == PTICK_END_RUNNING)
        image->cpu_ns = cpu_ns;
}

static double to_ns(float ticks, double hz) {
    return ticks >= 0 && ticks < 1e12F ? ticks * 1e9 / hz : 0;
}

static uint64_t ns_between(uint64_t from, uint64_t to, double hz) {
    return to > from ? (uint64_t)PTICK_MIN((double)(to - from) * 1e9 / hz, 1e18) : 0;
}

static void read_clock(const struct ptick_image *image, double hz, struct ptick_record *record) {
    bool counter = image->clock_source == PTICK_CPU_CLOCK;
    hz = counter ? hz : 1e9;
    record->clock = (struct ptick_record_clock){
        .source = counter ? PTICK_CPU_CLOCK : PTICK_CLOCK_MONOTONIC,
        .hz = hz,
        .resolution_ns = to_ns(image->resolution_ticks, hz),
        .overhead_ns = to_ns(image->overhead_ticks, hz),
        .count_overhead_ns = to_ns(image->count_overhead_ticks, hz),
        .floor_ns = to_ns(image->floor_ticks, hz),
    };
    uint64_t end = record->end == PTICK_END_RUNNING ? now_ticks(image) : image->end_ticks;
    uint64_t from = PTICK_MAX(image->start_ticks, PTICK_MIN((uint64_t)image->reset_ticks, end));
    record->from_ns = ns_between(image->start_ticks, from, hz);
    record->wall_ns = ns_between(from, end, hz);
    if (record->from_ns)
        record->setup_ns = 0; /* it came before the reset */
}

/* The CPU overlaps recording with the program's own work, except while we measure its cost. So
 * where calls are dense, the estimate can exceed the time that the process took, and is cut to
 * that. The CPU time may be from an earlier reading, so the wall time counts if it is longer. */
static void limit_cost(struct ptick_record *record, double timed_calls) {
    struct ptick_record_clock *clock = &record->clock;
    double cost_ns = timed_calls * clock->overhead_ns;
    PTICK_EACH (node, &record->nodes)
        cost_ns += (double)node->untimed * clock->count_overhead_ns;
    double most_ns =
        (double)ptick_count_since(PTICK_MAX(record->cpu_ns, record->wall_ns), record->setup_ns);
    if (record->cpu_ns && most_ns > 0 && cost_ns > most_ns) {
        clock->overhead_ns *= most_ns / cost_ns;
        clock->count_overhead_ns *= most_ns / cost_ns;
    }
}

/* The warm loop's figure, plus what the running program has shown: see preload/record/cost.h. */
static void add_real_cost(const struct ptick_image *live, struct ptick_record *record) {
    struct ptick_call_costs costs = ptick_image_call_costs(live);
    record->clock.overhead_ns = to_ns((float)costs.timed / PTICK_COST_SCALE, record->clock.hz);
    record->clock.count_overhead_ns =
        to_ns((float)costs.counted / PTICK_COST_SCALE, record->clock.hz);
    double calls = 0;
    PTICK_EACH (node, &record->nodes)
        calls += (double)(node->time.count + node->abandoned + node->open);
    record->cpu_ns = ptick_count_since(live->cpu_ns, live->cpu_from_ns);
    record->budget = live->budget;
    /* The first calls have pauses that no later one repeats, so those are set-up. */
    double paused_ns = to_ns((float)live->paused_ticks, record->clock.hz);
    double spread = calls / (calls + CALLS_TO_SPREAD_PAUSES);
    record->clock.overhead_ns += calls ? paused_ns * spread / calls : 0;
    record->setup_ns += (uint64_t)(paused_ns * (1 - spread));
    limit_cost(record, calls);
}

static void read_process(struct ptick_arena_reader *reader, struct ptick_record *record) {
    const struct ptick_image *image = &reader->image;
    bool ended = image->end == PTICK_END_EXIT || image->end == PTICK_END_EXEC;
    *record = (struct ptick_record){
        .id = {image->id.high, image->id.low + image->control / PTICK_GENERATION},
        .revision = image->revision + (reader->map ? 1 : 0),
        .session = image->session,
        .images = 1,
        .pid = image->pid,
        .ppid = image->ppid,
        .rank = PTICK_MAX(image->rank, -1),
        .host = ptick_arena_read_string(reader, image->host),
        .program = ptick_arena_read_string(reader, image->program),
        .title = ptick_arena_read_title(reader),
        .start_ns = image->start_ns,
        .setup_ns = image->setup_ns,
        .end = ended ? image->end : PTICK_END_RUNNING,
        .exit_code =
            image->end == PTICK_END_EXIT && image->exit_code >= 0 ? image->exit_code & 0xff : -1,
        .sample = image->sample,
        .slowest = image->slowest,
    };
    uintptr_t address = (uintptr_t)image->command;
    for (uint32_t i = 0; i < image->command_words; i++) {
        char *word = ptick_arena_read_optional(reader, (const char *)address);
        if (!word)
            break;
        *PTICK_PUSH(&record->command) = word;
        address += strlen(word) + 1;
    }
}

static uint64_t spilled_calls(const struct ptick_image *image, uint64_t spilled) {
    uint64_t count = spilled & (((uint64_t)1 << PTICK_SPILL_BITS) - 1);
    uint64_t generation = (uint64_t)(image->control / PTICK_GENERATION) << PTICK_SPILL_BITS;
    return spilled - count == generation ? count : 0;
}

static void read_probes(struct ptick_arena_reader *reader, struct ptick_snapshot_names *names,
                        struct ptick_record *record) {
    PTICK_ARRAY(struct ptick_arena_probe) list = {0};
    PTICK_ARENA_READ_LIST(reader, probes, &list);
    PTICK_EACH (from, &list) {
        if (from->kind >= PTICK_KINDS || from->via >= PTICK_VIAS) {
            reader->damaged = true;
            continue;
        }
        if (from->own)
            continue;
        ptick_numbering_set(&names->probes, from->item.number, record->probes.count, list.count);
        *PTICK_PUSH(&names->spilled) = spilled_calls(&reader->image, from->spilled);
        struct ptick_probe *probe = PTICK_PUSH(&record->probes);
        *probe = (struct ptick_probe){.name = ptick_arena_read_string(reader, from->name),
                                      .kind = from->kind,
                                      .via = from->via,
                                      .once = from->once,
                                      .deadline_ns = from->deadline_ns,
                                      .idle = from->idle,
                                      .number = from->item.number,
                                      .hooked = from->hooked};
        if (reader->image.layout > 1)
            probe->throttled = from->throttled;
        for (int i = 0; i < PTICK_LABELS; i++)
            probe->labels[i] = ptick_arena_read_optional(reader, from->labels[i]);
    }
    PTICK_CLEAR(&list);
}

static void read_objects(struct ptick_arena_reader *reader, struct ptick_snapshot_names *names,
                         struct ptick_record *record) {
    PTICK_ARRAY(struct ptick_arena_object) list = {0};
    PTICK_ARENA_READ_LIST(reader, objects, &list);
    PTICK_EACH (from, &list) {
        ptick_numbering_set(&names->objects, from->item.number, record->objects.count, list.count);
        struct ptick_object *object = PTICK_PUSH(&record->objects);
        object->path = ptick_arena_read_string(reader, from->path);
        object->build_id = ptick_arena_read_optional(reader, from->build_id);
        if (reader->image.layout >= 3)
            object->name = ptick_arena_read_optional(reader, from->name);
    }
    PTICK_CLEAR(&list);
}

static void read_measures(struct ptick_arena_reader *reader, struct ptick_snapshot_names *names,
                          struct ptick_record *record) {
    PTICK_ARRAY(struct ptick_arena_text) list = {0};
    PTICK_ARENA_READ_LIST(reader, measures, &list);
    memset(names->measures, 0xff, sizeof names->measures);
    PTICK_EACH (from, &list) {
        if (from->measure >= PTICK_MEASURES_MAX || names->measures[from->measure] != PTICK_NONE)
            continue;
        names->measures[from->measure] = (uint32_t)record->measures.count;
        *PTICK_PUSH(&record->measures) = ptick_arena_read_string(reader, from->text);
    }
    PTICK_CLEAR(&list);
}

static void read_hooks(struct ptick_arena_reader *reader, struct ptick_record *record) {
    PTICK_ARRAY(struct ptick_arena_hook) hooks = {0};
    PTICK_ARRAY(struct ptick_arena_refusal) refusals = {0};
    ptick_numbering numbering = {0};
    PTICK_ARENA_READ_LIST(reader, hooks, &hooks);
    PTICK_EACH (from, &hooks) {
        ptick_numbering_set(&numbering, from->item.number, record->hooks.count, hooks.count);
        *PTICK_PUSH(&record->hooks) =
            (struct ptick_hook_result){ptick_arena_read_string(reader, from->pattern),
                                       from->entries, from->imports, from->called};
    }
    PTICK_ARENA_READ_LIST(reader, refusals, &refusals);
    PTICK_EACH (from, &refusals) {
        uint32_t hook = ptick_numbering_get(&numbering, from->hook);
        if (hook == PTICK_NONE)
            continue;
        struct ptick_refusal *refusal = PTICK_PUSH(&record->hooks.items[hook].refusals);
        refusal->name = ptick_arena_read_string(reader, from->name);
        refusal->object = ptick_arena_read_string(reader, from->object);
        refusal->why = ptick_arena_read_string(reader, from->why);
        refusal->fallback = from->fallback;
    }
    PTICK_CLEAR(&numbering);
    PTICK_CLEAR(&refusals);
    PTICK_CLEAR(&hooks);
}

static void read_losses(struct ptick_arena_reader *reader, struct ptick_record *record) {
    PTICK_ARRAY(struct ptick_arena_loss) list = {0};
    PTICK_ARENA_READ_LIST(reader, losses, &list);
    PTICK_EACH (from, &list) {
        bool coded = from->code && from->code < PTICK_LOSS_CODES;
        struct ptick_loss *loss = PTICK_PUSH(&record->losses);
        *loss = (struct ptick_loss){coded ? from->code : PTICK_LOSS_WORDED, 1};
        loss->subject = ptick_arena_read_optional(reader, from->subject);
        loss->detail = coded ? ptick_arena_read_optional(reader, from->detail) : NULL;
    }
    PTICK_CLEAR(&list);
    for (enum ptick_loss_code code = 0; code < PTICK_COUNTED_LOSSES; code++) {
        uint64_t count = reader->image.loss_counts[code];
        if (count)
            ptick_losses_add(&record->losses, code, count, NULL, NULL);
    }
    if (reader->damaged)
        ptick_losses_add(&record->losses, PTICK_LOSS_ARENA_DAMAGED, 1, NULL, NULL);
}

/* Reports mark each such row. This is for the formats that cannot, and for older readers. */
static void note_throttling(struct ptick_record *record) {
    bool any = false;
    PTICK_EACH (probe, &record->probes)
        any |= probe->throttled.sampled_ns != 0;
    if (any)
        ptick_losses_add(&record->losses, PTICK_LOSS_THROTTLED, 1, NULL, NULL);
}

static void read_image(struct ptick_arena_reader *reader, double hz, struct ptick_record *record) {
    struct ptick_snapshot_names names = {0};
    read_process(reader, record);
    read_clock(&reader->image, hz, record);
    read_probes(reader, &names, record);
    read_objects(reader, &names, record);
    read_measures(reader, &names, record);
    if (reader->purpose == PTICK_SNAPSHOT_WHOLE)
        read_hooks(reader, record);
    ptick_snapshot_calls(reader, &names, record);
    if (reader->image.layout > 1)
        add_real_cost(reader->live, record);
    note_throttling(record);
    read_losses(reader, record);
    record->is_watched = reader->image.layout > 1 && reader->live->why;
    if (!reader->map && record->is_watched)
        ptick_losses_add(&record->losses, PTICK_LOSS_WHY_UNWATCHED, 1, record->program,
                         "that takes ptick run or ptick collect, for as long as the process runs");
    PTICK_CLEAR(&names.probes);
    PTICK_CLEAR(&names.objects);
    PTICK_CLEAR(&names.spilled);
}

/* While an ended thread is retired, its calls are briefly in two places or in none. */
static void read_between_retirements(const struct ptick_arena_map *map,
                                     const struct ptick_image *image, double hz,
                                     enum ptick_snapshot_purpose purpose,
                                     struct ptick_record *record) {
    struct ptick_arena_reader reader;
    for (int tries = 8; tries--;) {
        for (int i = 0; i < 16 && atomic_load(&image->retirements) % 2; i++)
            PTICK_SYSCALL(SYS_sched_yield);
        ptick_arena_reader_init(&reader, map, image);
        reader.purpose = purpose;
        read_image(&reader, hz, record);
        if (reader.image.retirements % 2 == 0 &&
            atomic_load(&image->retirements) == reader.image.retirements)
            return;
        if (tries)
            ptick_record_fini(record);
    }
    ptick_losses_add(&record->losses, PTICK_LOSS_THREADS_ENDING, 1, NULL, NULL);
}

int ptick_snapshot(const struct ptick_arena_map *map, uint64_t offset, double hz,
                   enum ptick_snapshot_purpose purpose, struct ptick_record *record) {
    struct ptick_image *image = ptick_arena_image(map, offset);
    if (!image)
        return -EBADMSG;
    if (purpose == PTICK_SNAPSHOT_INTERVAL)
        image->interval++;
    read_between_retirements(map, image, hz, purpose, record);
    return 0;
}

int ptick_snapshot_self(const void *image, double hz, struct ptick_record *record) {
    read_between_retirements(NULL, image, hz, PTICK_SNAPSHOT_WHOLE, record);
    ptick_record_trim_calls(record);
    return 0;
}
