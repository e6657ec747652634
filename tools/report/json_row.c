#include "tools/report/json_row.h"

#include <inttypes.h>
#include <math.h>

#include "core/naming.h"
#include "tools/report/json_values.h"

#define set json_object_set_new_nocheck

static json_t *process_id(const struct ptick_view *view, const struct ptick_record *record) {
    return json_integer(record - view->profile->records.items);
}

json_t *ptick_json_probe(const struct ptick_view *view, const struct ptick_row *row) {
    json_t *object = json_object();
    set(object, "name", ptick_json_text(row->probe->name));
    set(object, "title", ptick_json_text(ptick_view_title(view, row)));
    set(object, "kind", json_string(ptick_kind_name(row->probe->kind)));
    for (enum ptick_label label = 0; label < PTICK_LABELS; label++) {
        if (label == PTICK_LABEL_OBJECT || row->probe->labels[label])
            set(object, ptick_label_name(label), ptick_json_text(row->probe->labels[label]));
    }
    return object;
}

static void add_group(json_t *object, const struct ptick_view *view,
                      const struct ptick_group *group) {
    if (!group)
        return;
    const struct ptick_record *record = group->record;
    enum ptick_by by = view->options.by;
    set(object, "group", ptick_json_text(group->title));
    if (by == PTICK_BY_CALLER)
        set(object, "caller", ptick_json_text(group->title));
    else if (by == PTICK_BY_RANK)
        set(object, "rank", record->rank < 0 ? json_null() : json_integer(record->rank));
    else
        set(object, "program", ptick_json_text(record->program));
    if (by == PTICK_BY_PROCESS || by == PTICK_BY_THREAD) {
        set(object, "process", process_id(view, record));
        set(object, "pid", json_integer(record->pid));
    }
    if (group->thread) {
        set(object, "thread", ptick_json_text(group->thread->name));
        set(object, "tid", group->thread->tid ? json_integer(group->thread->tid) : json_null());
        set(object, "threads", ptick_json_count(group->thread->count));
    }
}

static void add_time(json_t *object, const char *key, const struct ptick_figures *figures,
                     double ns) {
    set(object, key, figures->timed ? ptick_json_figure(ns) : json_null());
}

static json_t *histogram(const struct ptick_figures *figures, const struct ptick_hist *hist,
                         unsigned coarseness) {
    json_t *list = json_array();
    const struct ptick_bucket *buckets = hist->buckets.items;
    for (size_t first = 0, end = 0; first < hist->buckets.count; first = end) {
        uint64_t count = 0;
        for (; end < hist->buckets.count &&
               buckets[end].index >> coarseness == buckets[first].index >> coarseness;
             end++)
            count += buckets[end].count;
        json_array_append_new(
            list,
            json_pack(
                "[ooo]",
                ptick_json_figure(ptick_figures_interval(figures, buckets[first].index).low_ns),
                ptick_json_figure(ptick_figures_interval(figures, buckets[end - 1].index).high_ns),
                ptick_json_count(count)));
    }
    return list;
}

static json_t *measures(const struct ptick_figures *figures) {
    static const struct {
        const char *key;
        double fraction;
    } percentiles[] = {{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}};
    json_t *all = json_object();
    PTICK_EACH (measure, &figures->measures) {
        uint64_t count = measure->rises.count + measure->falls.count;
        if (!count)
            continue;
        double sum = (double)measure->rises.sum - (double)measure->falls.sum;
        json_t *one =
            json_pack("{sIsoso}", "total", (json_int_t)measure->total, "count",
                      ptick_json_count(count), "mean", ptick_json_figure(sum / (double)count));
        for (size_t i = 0; i < PTICK_LENGTH(percentiles); i++)
            set(one, percentiles[i].key,
                ptick_json_figure(ptick_measure_percentile(measure, percentiles[i].fraction)));
        ptick_json_set(all, measure->name, one);
    }
    return all;
}

static json_t *frame(const struct ptick_record *record, const struct ptick_location *location,
                     size_t index) {
    struct ptick_source_frame source = {0};
    if (index < location->frames.count)
        source = location->frames.items[index];
    struct ptick_text address = {0};
    ptick_location_address(&address, record, location);
    json_t *object = json_pack(
        "{sosososbso}", "function",
        ptick_json_text(source.function ? source.function : address.data), "file",
        ptick_json_text(source.file), "line", source.line ? json_integer(source.line) : json_null(),
        "inlined", index + 1 < location->frames.count, "address", ptick_json_text(address.data));
    ptick_text_fini(&address);
    return object;
}

static json_t *stack(const struct ptick_record *record, const struct ptick_slow_call *call) {
    json_t *list = json_array();
    PTICK_EACH (index, &call->stack) {
        const struct ptick_location *location = &record->locations.items[*index];
        for (size_t i = 0; i < PTICK_MAX(location->frames.count, 1); i++)
            json_array_append_new(list, frame(record, location, i));
    }
    return list;
}

static json_t *enclosing(const struct ptick_record *record, const struct ptick_slow_call *call) {
    json_t *list = json_array();
    const struct ptick_path *paths = record->paths.items;
    for (uint32_t at = paths[call->path].parent; at != PTICK_NONE; at = paths[at].parent)
        json_array_append_new(list, ptick_json_text(record->probes.items[paths[at].probe].name));
    return list;
}

static json_t *children(const struct ptick_record *record, const struct ptick_slow_call *call) {
    json_t *list = json_array();
    PTICK_EACH (share, &call->shares) {
        const struct ptick_probe *probe = &record->probes.items[share->probe];
        json_t *child = json_pack("{sososo}", "name", ptick_json_text(probe->name), "calls",
                                  ptick_json_count(share->calls), "ns",
                                  ptick_json_figure((double)share->ticks * 1e9 / record->clock.hz));
        if (probe->labels[PTICK_LABEL_SPLIT])
            set(child, "split", ptick_json_text(probe->labels[PTICK_LABEL_SPLIT]));
        json_array_append_new(list, child);
    }
    return list;
}

static json_t *hexadecimal(uint64_t value) {
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *slow_call(const struct ptick_view *view, const struct ptick_sighting *sighting) {
    const struct ptick_record *record = sighting->record;
    const struct ptick_slow_call *call = sighting->call;
    bool has_arguments =
        ptick_probe_has_arguments(&record->probes.items[record->paths.items[call->path].probe]);
    json_t *object = json_object(), *args = json_array();
    for (size_t i = 0; has_arguments && i < PTICK_ARGS; i++)
        json_array_append_new(args, hexadecimal(call->args[i]));
    set(object, "ns", ptick_json_figure(sighting->ns));
    set(object, "self_ns", ptick_json_figure((double)call->self_ticks * (1e9 / record->clock.hz)));
    set(object, "at_ns", ptick_json_figure(ptick_view_at_ns(view, record, call->at_ticks)));
    set(object, "process", process_id(view, record));
    set(object, "tid", json_integer(call->tid));
    set(object, "args", args);
    set(object, "result", has_arguments ? hexadecimal(call->result) : json_null());
    set(object, "site",
        call->site == PTICK_NONE ? json_null()
                                 : frame(record, &record->locations.items[call->site], 0));
    set(object, "enclosing", enclosing(record, call));
    set(object, "children", children(record, call));
    set(object, "measures", ptick_json_readings(record, &call->readings));
    set(object, "stack", stack(record, call));
    return object;
}

static void add_counts(json_t *object, const struct ptick_row *row) {
    const struct ptick_figures *figures = &row->figures;
    set(object, "calls", ptick_json_count(figures->calls));
    set(object, "timed", ptick_json_count(figures->timed));
    set(object, "abandoned", ptick_json_count(figures->abandoned));
    set(object, "open", ptick_json_count(figures->open));
    set(object, "untimed", ptick_json_count(figures->untimed));
    set(object, "unmatched", ptick_json_count(figures->unmatched));
    if (row->probe->kind == PTICK_KIND_COUNTER)
        set(object, "value", json_integer(figures->value));
    if (ptick_row_state(row))
        set(object, "state", json_string(ptick_row_state(row)));
}

static void add_totals(json_t *object, const struct ptick_view *view,
                       const struct ptick_figures *figures) {
    add_time(object, "total_ns", figures, figures->total_ns);
    if (view->overview.sample > 1)
        add_time(object, "estimated_total_ns", figures, figures->estimated_total_ns);
    add_time(object, "self_ns", figures, figures->self_ns);
}

json_t *ptick_json_row(const struct ptick_view *view, const struct ptick_row *row,
                       unsigned coarseness) {
    const struct ptick_figures *figures = &row->figures;
    json_t *object = ptick_json_probe(view, row), *slowest = json_array();
    set(object, "via", ptick_json_text(ptick_via_name(row->via)));
    add_group(object, view, row->group);
    add_counts(object, row);
    set(object, "total_cycles",
        figures->timed && view->overview.one_clock ? ptick_json_count(figures->total_ticks)
                                                   : json_null());
    add_totals(object, view, figures);
    add_time(object, "nested_cost_ns", figures, figures->nested_cost_ns);
    add_time(object, "mean_ns", figures, figures->mean_ns);
    add_time(object, "stddev_ns", figures, sqrt(figures->variance_ns2));
    add_time(object, "min_ns", figures, figures->min_ns);
    add_time(object, "p50_ns", figures, figures->p50_ns);
    add_time(object, "p90_ns", figures, figures->p90_ns);
    add_time(object, "p99_ns", figures, figures->p99_ns);
    add_time(object, "p999_ns", figures, figures->p999_ns);
    add_time(object, "max_ns", figures, figures->max_ns);
    set(object, "histogram", histogram(figures, &figures->time, coarseness));
    if (figures->weighted.count)
        set(object, "weighted_histogram", histogram(figures, &figures->weighted, coarseness));
    set(object, "measures", measures(figures));
    PTICK_EACH (sighting, &row->slowest)
        json_array_append_new(slowest, slow_call(view, sighting));
    set(object, "slowest", slowest);
    return object;
}

json_t *ptick_json_branch(const struct ptick_view *view, const struct ptick_branch *branch) {
    const struct ptick_figures *figures = &branch->row.figures;
    json_t *object = json_object();
    set(object, "name", ptick_json_text(branch->row.probe->name));
    set(object, "title", ptick_json_text(ptick_view_title(view, &branch->row)));
    set(object, "parent", branch->parent ? json_integer(branch->parent->position) : json_null());
    set(object, "recursive", json_boolean(branch->recursive));
    add_group(object, view, branch->row.group);
    set(object, "calls", ptick_json_count(figures->calls));
    add_totals(object, view, figures);
    add_time(object, "p50_ns", figures, figures->p50_ns);
    add_time(object, "p99_ns", figures, figures->p99_ns);
    add_time(object, "max_ns", figures, figures->max_ns);
    return object;
}
