/* Chrome's trace events, for Perfetto. Viewers need a thread's complete events to nest, so spans,
 * and whatever overlaps the end of something else, become asynchronous pairs. */
#include "core/intern.h"
#include "core/naming.h"
#include "tools/report/format.h"
#include "tools/report/json_values.h"
#include "tools/report/timeline.h"

#define set json_object_set_new_nocheck

/* The ends, in ticks, of the complete events that are under way on a thread. */
typedef PTICK_ARRAY(uint64_t) open_ends;

struct writer {
    struct ptick_json_stream stream;
    struct ptick_intern records, threads;
    PTICK_ARRAY(open_ends) stacks; /* by thread */
    json_int_t pairs;
};

static void write_name(struct writer *writer, const struct ptick_timeline_entry *entry,
                       const char *what, const char *name) {
    ptick_json_item(&writer->stream,
                    json_pack("{sssssisIs{so}}", "ph", "M", "name", what, "pid", entry->record->pid,
                              "tid", (json_int_t)entry->occurrence->tid, "args", "name",
                              ptick_json_text(name)));
}

static open_ends *find_thread(struct writer *writer, const struct ptick_timeline_entry *entry) {
    uintptr_t key[] = {(uintptr_t)entry->record, entry->occurrence->tid};
    uint32_t number;
    if (ptick_intern(&writer->records, key, sizeof key[0], &number))
        write_name(writer, entry, "process_name", entry->record->program);
    if (!ptick_intern(&writer->threads, key, sizeof key, &number))
        return &writer->stacks.items[number];
    if (entry->thread)
        write_name(writer, entry, "thread_name", entry->thread);
    return PTICK_PUSH(&writer->stacks);
}

static bool nests(open_ends *stack, const struct ptick_occurrence *occurrence) {
    uint64_t end = occurrence->at_ticks + occurrence->ticks;
    while (stack->count && stack->items[stack->count - 1] <= occurrence->at_ticks)
        stack->count--;
    if (stack->count && stack->items[stack->count - 1] < end)
        return false;
    *PTICK_PUSH(stack) = end;
    return true;
}

/* In whole nanoseconds, so that rounding cannot push an end past its parent's. */
static json_t *microseconds(uint64_t ns) {
    return ptick_json_figure((double)ns / 1e3);
}

static json_t *event(const struct ptick_timeline_entry *entry, const char *phase, uint64_t at_ns) {
    json_t *object = json_object(),
           *args = ptick_json_readings(entry->record, &entry->occurrence->readings);
    for (enum ptick_label label = 0; label < PTICK_LABELS; label++) {
        if (entry->probe->labels[label])
            set(args, ptick_label_name(label), ptick_json_text(entry->probe->labels[label]));
    }
    set(object, "ph", json_string(phase));
    set(object, "name", ptick_json_text(entry->probe->name));
    set(object, "cat", json_string(ptick_kind_name(entry->probe->kind)));
    set(object, "pid", json_integer(entry->record->pid));
    set(object, "tid", json_integer(entry->occurrence->tid));
    set(object, "ts", microseconds(at_ns));
    set(object, "args", args);
    return object;
}

static void write_event(struct writer *writer, json_t *object, const char *key, json_t *value) {
    set(object, key, value);
    ptick_json_item(&writer->stream, object);
}

static void write_entry(struct writer *writer, const struct ptick_timeline_entry *entry) {
    const struct ptick_occurrence *occurrence = entry->occurrence;
    open_ends *stack = find_thread(writer, entry);
    enum ptick_kind kind = entry->probe->kind;
    uint64_t start_ns = ptick_whole_ns(entry->start_ns);
    uint64_t end_ns = ptick_whole_ns(entry->start_ns + entry->duration_ns);
    if (!occurrence->ticks && (kind == PTICK_KIND_EVENT || kind == PTICK_KIND_COUNTER)) {
        write_event(writer, event(entry, "i", start_ns), "s", json_string("t"));
    } else if (kind != PTICK_KIND_SPAN && nests(stack, occurrence)) {
        write_event(writer, event(entry, "X", start_ns), "dur", microseconds(end_ns - start_ns));
    } else {
        writer->pairs++;
        write_event(writer, event(entry, "b", start_ns), "id", json_integer(writer->pairs));
        write_event(writer, event(entry, "e", end_ns), "id", json_integer(writer->pairs));
    }
}

int ptick_format_chrome(struct ptick_text *out, const struct ptick_report *report) {
    ptick_timeline timeline = {0};
    int err = ptick_timeline_make(&timeline, report->view);
    if (err < 0)
        return err;
    struct writer writer = {.stream = {out}};
    ptick_json_member(&writer.stream, "displayTimeUnit", json_string("ns"));
    ptick_json_list(&writer.stream, "traceEvents");
    PTICK_EACH (entry, &timeline)
        write_entry(&writer, entry);
    ptick_json_finish(&writer.stream);
    PTICK_EACH (stack, &writer.stacks)
        PTICK_CLEAR(stack);
    PTICK_CLEAR(&writer.stacks);
    ptick_intern_fini(&writer.records);
    ptick_intern_fini(&writer.threads);
    PTICK_CLEAR(&timeline);
    return 0;
}
