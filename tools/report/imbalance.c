#include "tools/report/imbalance.h"

typedef PTICK_ARRAY(int32_t) rank_list;

static int32_t rank_of(const struct ptick_row *row) {
    return row->group->record->rank;
}

static int by_number(const void *left, const void *right, void *context) {
    (void)context;
    return PTICK_ORDER(*(const int32_t *)left, *(const int32_t *)right);
}

static rank_list list_ranks(const struct ptick_profile *profile) {
    rank_list ranks = {0};
    PTICK_EACH (record, &profile->records) {
        if (record->rank >= 0)
            *PTICK_PUSH(&ranks) = record->rank;
    }
    PTICK_SORT(&ranks, by_number, NULL);
    size_t kept = 0;
    PTICK_EACH (rank, &ranks) {
        if (!kept || ranks.items[kept - 1] != *rank)
            ranks.items[kept++] = *rank;
    }
    ranks.count = kept;
    return ranks;
}

/* A row's figure, where sorting finds it without touching the row. */
struct share {
    uint32_t identity;
    int32_t rank;
    double ns;
    const struct ptick_row *row;
};

static int by_probe_then_rank(const void *left, const void *right, void *context) {
    const struct share *a = left, *b = right;
    (void)context;
    int order = PTICK_ORDER(a->identity, b->identity);
    return order ? order : PTICK_ORDER(a->rank, b->rank);
}

/* Of the shares from `*next` that are of one probe; steps past them. */
static struct ptick_imbalance weigh(const struct share **next, const struct share *end,
                                    const rank_list *ranks) {
    struct ptick_imbalance result = {.row = (*next)->row, .ranks = ranks->count};
    PTICK_EACH (rank, ranks) {
        bool called =
            *next < end && (*next)->identity == result.row->identity && (*next)->rank == *rank;
        double ns = called ? (*next)++->ns : 0;
        if (rank == ranks->items || ns < result.min_ns) {
            result.min_ns = ns;
            result.min_rank = *rank;
        }
        if (rank == ranks->items || ns > result.max_ns) {
            result.max_ns = ns;
            result.max_rank = *rank;
        }
        result.mean_ns += ns / (double)ranks->count;
    }
    return result;
}

static int largest_first(const void *left, const void *right, void *context) {
    const struct ptick_imbalance *a = left, *b = right;
    (void)context;
    return PTICK_ORDER(b->max_ns, a->max_ns);
}

ptick_imbalances ptick_imbalances_find(const struct ptick_view *view) {
    rank_list ranks = list_ranks(view->profile);
    PTICK_ARRAY(struct share) shares = {0};
    PTICK_EACH (item, &view->rows) {
        const struct ptick_row *row = *item;
        if (rank_of(row) >= 0 && row->figures.estimated_total_ns > 0)
            *PTICK_PUSH(&shares) =
                (struct share){row->identity, rank_of(row), row->figures.estimated_total_ns, row};
    }
    PTICK_SORT(&shares, by_probe_then_rank, NULL);
    ptick_imbalances results = {0};
    for (const struct share *next = shares.items; next && next < shares.items + shares.count;)
        *PTICK_PUSH(&results) = weigh(&next, shares.items + shares.count, &ranks);
    PTICK_SORT(&results, largest_first, NULL);
    PTICK_CLEAR(&shares);
    PTICK_CLEAR(&ranks);
    return results;
}
