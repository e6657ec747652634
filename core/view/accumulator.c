#include "core/view/figures.h"

#include <string.h>

struct ptick_accumulator {
    double hz;
    bool pinned;
    struct ptick_bucket_sums time;
    struct ptick_bucket_sums extra; /* what weights add to `time` */
    struct sums {
        struct ptick_figures figures;
        double deviations; /* the sum of their squares */
        struct ptick_sample_sums sample;
    } sums;
};

struct ptick_accumulator *ptick_accumulator_create(double hz, bool pinned) {
    struct ptick_accumulator *accumulator = ptick_alloc(sizeof *accumulator);
    accumulator->hz = hz;
    accumulator->pinned = pinned;
    return accumulator;
}

void ptick_accumulator_destroy(struct ptick_accumulator *accumulator) {
    ptick_figures_fini(&accumulator->sums.figures);
    ptick_free(accumulator->time.counts);
    ptick_free(accumulator->extra.counts);
    ptick_free(accumulator);
}

static void add_buckets(struct ptick_accumulator *accumulator, const struct ptick_node *node,
                        double hz) {
    bool same_clock = ptick_rates_agree(hz, accumulator->hz);
    PTICK_EACH (bucket, &node->time.buckets) {
        uint32_t index = same_clock ? bucket->index
                                    : ptick_hist_rescale_index(bucket->index, accumulator->hz / hz);
        ptick_bucket_sums_add(&accumulator->time, index, bucket->count);
        if (node->weight > 1)
            ptick_bucket_sums_add(&accumulator->extra, index, bucket->count * (node->weight - 1));
    }
}

/* Chan's update: squares summed in doubles would cancel out for steady calls. */
static void add_spread(struct sums *sums, const struct ptick_hist *time, double tick_ns) {
    struct ptick_figures *figures = &sums->figures;
    unsigned __int128 square = (unsigned __int128)time->sum * time->sum;
    unsigned __int128 centre = square / time->count;
    double count = (double)time->count, share = count / ((double)figures->timed + count);
    double fraction = (double)(uint64_t)(square - centre * time->count) / count;
    double own = time->squares > centre ? (double)(time->squares - centre) - fraction : 0;
    double shift = (double)time->sum * tick_ns / count - figures->mean_ns;
    sums->deviations += own * tick_ns * tick_ns + shift * shift * (double)figures->timed * share;
    figures->mean_ns += shift * share;

    double min_ns = (double)time->min * tick_ns, max_ns = (double)time->max * tick_ns;
    figures->min_ns = figures->timed ? PTICK_MIN(figures->min_ns, min_ns) : min_ns;
    figures->max_ns = PTICK_MAX(figures->max_ns, max_ns);
    figures->timed += time->count;
}

static void add_sample(struct ptick_sample_sums *sums, uint32_t weight, double total,
                       uint64_t count) {
    if (weight <= 1) {
        sums->exact += total;
        sums->exact_count += (double)count;
        return;
    }
    sums->drawn += total * weight;
    sums->drawn_weight += (double)count * weight;
    sums->drawn_count += (double)count;
}

static void add_total(struct sums *sums, const struct ptick_record *record,
                      const struct ptick_node *node, double tick_ns) {
    const struct ptick_path *path = &record->paths.items[node->path];
    bool recursive = path->recursive;
    uint64_t ticks = recursive ? 0 : node->time.sum;
    double ns = (double)ticks * tick_ns;
    sums->figures.outermost += recursive ? 0 : node->time.count;
    sums->figures.total_ticks += ticks;
    sums->figures.total_ns += ns;
    sums->figures.self_ns += (double)node->self_ticks * tick_ns;
    /* One freak call in the sample must not stand for more time than its threads had. */
    double available_ns =
        (double)record->wall_ns * (double)record->threads.items[path->thread].count;
    if (node->weight > 1 && available_ns > 0) /* outside the tree, no one knows the threads */
        ns = PTICK_MIN(ns, PTICK_MAX(ns, available_ns) / node->weight);
    add_sample(&sums->sample, node->weight, ns, node->time.count);
}

static struct ptick_measure_figures *find_measure(struct ptick_figures *figures, const char *name) {
    PTICK_EACH (measure, &figures->measures) {
        if (strcmp(measure->name, name) == 0)
            return measure;
    }
    struct ptick_measure_figures *measure = PTICK_PUSH(&figures->measures);
    measure->name = name;
    return measure;
}

static int64_t wrapping_sum(int64_t a, uint64_t b) {
    return (int64_t)((uint64_t)a + b);
}

void ptick_accumulator_add(struct ptick_accumulator *accumulator, const struct ptick_record *record,
                           const struct ptick_node *node, double nested_cost_ns) {
    struct ptick_figures *figures = &accumulator->sums.figures;
    bool recursive = record->paths.items[node->path].recursive;
    figures->abandoned += node->abandoned;
    figures->open += node->open;
    figures->untimed += node->untimed;
    figures->missed += node->missed;
    figures->unmatched += node->unmatched;
    figures->skipped += node->weight > 1 ? node->untimed : 0;
    figures->value = wrapping_sum(figures->value, (uint64_t)node->value);
    PTICK_EACH (series, &node->series) {
        struct ptick_measure_figures *measure =
            find_measure(figures, record->measures.items[series->measure]);
        ptick_hist_merge(&measure->rises, &series->rises);
        ptick_hist_merge(&measure->falls, &series->falls);
        uint64_t total = recursive ? 0 : series->rises.sum - series->falls.sum;
        measure->total = wrapping_sum(measure->total, total);
        add_sample(&measure->sample, node->weight, (double)(int64_t)total,
                   series->rises.count + series->falls.count);
    }
    if (!node->time.count)
        return;
    double hz = record->clock.hz;
    if (accumulator->pinned && ptick_rates_agree(hz, accumulator->hz))
        hz = accumulator->hz;
    figures->nested_cost_ns += recursive ? 0 : nested_cost_ns;
    add_buckets(accumulator, node, hz);
    add_spread(&accumulator->sums, &node->time, 1e9 / hz);
    add_total(&accumulator->sums, record, node, 1e9 / hz);
}

static double estimate(const struct ptick_sample_sums *sums, uint64_t skipped, double total) {
    if (!skipped || sums->exact_count + sums->drawn_count <= 0)
        return total;
    double mean =
        sums->drawn_count > 0 ? sums->drawn / sums->drawn_weight : sums->exact / sums->exact_count;
    return sums->exact + mean * (sums->drawn_count + (double)skipped);
}

void ptick_accumulator_take(struct ptick_accumulator *accumulator, struct ptick_figures *figures) {
    *figures = accumulator->sums.figures;
    figures->hz = accumulator->hz;
    figures->calls = figures->timed + figures->abandoned + figures->open + figures->untimed;
    figures->estimated_total_ns =
        estimate(&accumulator->sums.sample, figures->skipped, figures->total_ns);
    PTICK_EACH (measure, &figures->measures)
        measure->estimated_total =
            estimate(&measure->sample, figures->skipped, (double)measure->total);
    if (figures->timed)
        figures->variance_ns2 = accumulator->sums.deviations / (double)figures->timed;
    ptick_bucket_sums_take(&accumulator->time, &figures->time);
    ptick_bucket_sums_take(&accumulator->extra, &figures->weighted);
    if (figures->weighted.count)
        ptick_hist_merge(&figures->weighted, &figures->time);
    figures->p50_ns = ptick_figures_percentile(figures, 0.5);
    figures->p90_ns = ptick_figures_percentile(figures, 0.9);
    figures->p99_ns = ptick_figures_percentile(figures, 0.99);
    figures->p999_ns = ptick_figures_percentile(figures, 0.999);
    accumulator->sums = (struct sums){0};
}
