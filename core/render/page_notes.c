#include <string.h>

#include "core/base/intern.h"
#include "core/pattern/automatic.h"
#include "core/render/page.h"
#include "core/view/locks.h"

#define MOST_LINES 10 /* of each list, unless the user has asked for the whole report */

static size_t most_lines(const struct ptick_page *page) {
    return page->top == SIZE_MAX ? SIZE_MAX : PTICK_MAX(page->top, MOST_LINES);
}

/* A list of names, each with a sentence. */
struct list {
    struct ptick_table table;
    size_t count;
};

enum { SUBJECT, SENTENCE };

static struct list start_list(const struct ptick_page *page) {
    struct list list = {.table = {.terminal = page->terminal, .indent = 2}};
    ptick_table_column(&list.table, PTICK_COLUMN_NAME, NULL);
    ptick_table_column(&list.table, PTICK_COLUMN_PROSE, NULL);
    return list;
}

static void finish_list(struct ptick_page *page, struct list *list, const char *title) {
    size_t shown = list->table.columns.items[SUBJECT].cells.count;
    if (list->count > shown) {
        char *more = ptick_format("and %s more", ptick_human_count(list->count - shown).text);
        ptick_table_add(&list->table, SUBJECT, PTICK_DIM, more);
        ptick_free(more);
    }
    if (list->count)
        ptick_page_title(page, title);
    ptick_table_finish(&list->table, page->out);
}

static void add_count(struct ptick_text *out, uint64_t count, const char *what) {
    if (count)
        ptick_text_printf(out, "%s%s %s", out->length ? ", " : "", ptick_human_count(count).text,
                          what);
}

static const char *why_abandoned(enum ptick_kind kind) {
    if (kind == PTICK_KIND_FUNCTION)
        return "abandoned (left by a throw, longjmp or cancellation)";
    if (kind == PTICK_KIND_SPAN)
        return "abandoned (begun again with the same key, reset, or too late for 'once')";
    return "abandoned (started again before it was stopped)"; /* a benchmark's timer */
}

/* The calls that are not in the row's figures, unless that was asked for or is their nature. */
static void describe_untimed(struct ptick_text *out, const struct ptick_page *page,
                             const struct ptick_row *row) {
    const struct ptick_figures *figures = &row->figures;
    enum ptick_kind kind = row->probe->kind;
    add_count(out, figures->open,
              kind == PTICK_KIND_SPAN       ? "left connected"
              : kind == PTICK_KIND_FUNCTION ? "open (had not returned)"
                                            : "open (had not ended)");
    add_count(out, figures->abandoned, why_abandoned(kind));
    if (!page->view->overview.count_only && kind != PTICK_KIND_COUNTER && kind != PTICK_KIND_EVENT)
        add_count(out, figures->untimed - figures->skipped, "untimed (counted only)");
    add_count(out, figures->unmatched, "unmatched (an end with no begin)");
}

static void list_untimed(struct ptick_page *page, struct list *list, const ptick_view_rows *rows) {
    struct ptick_text text = {0};
    PTICK_EACH (row, rows) {
        text.length = 0;
        describe_untimed(&text, page, *row);
        if (text.length && list->count++ < most_lines(page)) {
            ptick_page_add_title(page, &list->table, SUBJECT, *row);
            ptick_table_add(&list->table, SENTENCE, PTICK_PLAIN, text.data);
        }
    }
    ptick_text_fini(&text);
}

static void write_untimed(struct ptick_page *page) {
    struct list list = start_list(page);
    list_untimed(page, &list, &page->view->rows);
    list_untimed(page, &list, &page->view->idle_rows);
    finish_list(page, &list, "Calls without a time");
}

static void write_inlined(struct ptick_page *page) {
    struct list list = start_list(page);
    struct ptick_intern listed = {0}; /* under --by, a probe has several rows */
    PTICK_EACH (item, &page->view->rows) {
        const struct ptick_row *row = *item;
        if (!row->inlined_sites ||
            !ptick_intern(&listed, &row->identity, sizeof row->identity, &(uint32_t){0}) ||
            list.count++ >= most_lines(page))
            continue;
        char *sentence =
            ptick_format("also inlined at %s site%s", ptick_human_count(row->inlined_sites).text,
                         ptick_plural(row->inlined_sites));
        ptick_table_add(&list.table, SUBJECT, PTICK_PLAIN, ptick_view_title(page->view, row));
        ptick_table_add(&list.table, SENTENCE, PTICK_PLAIN, sentence);
        ptick_free(sentence);
    }
    ptick_intern_fini(&listed);
    finish_list(page, &list, "Inlined copies, whose calls are not counted");
}

static void add_daytime(struct ptick_text *out, const struct ptick_page *page, const char *what,
                        uint64_t unix_ns) {
    double at_ns = (double)(int64_t)(unix_ns - ptick_view_unix_ns(page->view, 0));
    ptick_text_printf(out, "%s%s %s", out->length ? ", " : "", what,
                      ptick_page_daytime(page, PTICK_MAX(at_ns, 0), false).text);
}

static void describe_hooked(struct ptick_text *out, const struct ptick_page *page,
                            struct ptick_hooked hooked) {
    /* Processes carry out one order at different times, so only an unhooking shows a second one. */
    bool is_again = hooked.unhooked_ns && hooked.last_ns > hooked.unhooked_ns;
    if (hooked.first_ns)
        add_daytime(out, page, "hooked at", hooked.first_ns);
    if (hooked.unhooked_ns)
        add_daytime(out, page, "unhooked at", hooked.unhooked_ns);
    if (is_again)
        add_daytime(out, page, "hooked again at", hooked.last_ns);
}

struct same_times {
    const struct ptick_row *first;
    char *sentence;
    size_t others;
};

/* One order may hook thousands, so probes with the same times share a line. */
static void write_hooked(struct ptick_page *page) {
    const ptick_view_rows *lists[] = {&page->view->rows, &page->view->idle_rows};
    struct ptick_intern listed = {0}, numbers = {0};
    PTICK_ARRAY(struct same_times) lines = {0};
    struct ptick_text text = {0};
    for (size_t i = 0; i < PTICK_LENGTH(lists); i++) {
        PTICK_EACH (row, lists[i]) {
            uint32_t number;
            text.length = 0;
            describe_hooked(&text, page, (*row)->hooked);
            if (!text.length || !ptick_intern(&listed, &(*row)->identity, sizeof number, &number))
                continue;
            if (ptick_intern_string(&numbers, text.data, &number))
                *PTICK_PUSH(&lines) = (struct same_times){*row, ptick_strdup(text.data)};
            else
                lines.items[number].others++;
        }
    }
    struct list list = start_list(page);
    PTICK_EACH (line, &lines) {
        text.length = 0;
        ptick_text_puts(&text, ptick_view_title(page->view, line->first));
        if (line->others)
            ptick_text_printf(&text, " and %s more", ptick_human_count(line->others).text);
        if (list.count++ < most_lines(page)) {
            ptick_table_add(&list.table, SUBJECT, PTICK_PLAIN, text.data);
            ptick_table_add(&list.table, SENTENCE, PTICK_PLAIN, line->sentence);
        }
        ptick_free(line->sentence);
    }
    finish_list(page, &list, "Hooked for only a part of the run");
    PTICK_CLEAR(&lines);
    ptick_text_fini(&text);
    ptick_intern_fini(&listed);
    ptick_intern_fini(&numbers);
}

static void write_hooks(struct ptick_page *page) {
    struct list list = start_list(page);
    PTICK_EACH (hook, &page->view->overview.hooks) {
        if (hook->state == PTICK_HOOK_MEASURED)
            continue;
        bool is_automatic = strcmp(hook->pattern, PTICK_AUTO_PATTERN) == 0;
        char *sentence =
            is_automatic && hook->state == PTICK_HOOK_PARTIAL
                ? ptick_format("%s function%s could not be hooked; ptick report -f json says why",
                               ptick_human_count(hook->refusals.count).text,
                               ptick_plural(hook->refusals.count))
                : ptick_hook_verdict(hook, false);
        ptick_table_add(&list.table, SUBJECT, PTICK_ALERT, hook->pattern);
        ptick_table_add(&list.table, SENTENCE, PTICK_PLAIN, sentence);
        ptick_free(sentence);
        list.count++;
    }
    finish_list(page, &list, "Not measured");
}

static void write_warnings(struct ptick_page *page) {
    struct list list = start_list(page);
    const struct ptick_overview *overview = &page->view->overview;
    size_t folded = 0;
    PTICK_EACH (warning, &overview->warnings) {
        enum ptick_loss_code code = overview->losses.items[warning - overview->warnings.items].code;
        if (code == PTICK_LOSS_THROTTLED) /* ptick_page_budget says it, with figures */
            continue;
        if (page->whole_view &&
            (code == PTICK_LOSS_SHARED_CODE || code == PTICK_LOSS_MORE_SHARED_CODE)) {
            folded++;
        } else if (list.count++ < most_lines(page)) {
            ptick_table_add(&list.table, SUBJECT, PTICK_ALERT, "!");
            ptick_table_add(&list.table, SENTENCE, PTICK_PLAIN, *warning);
        }
    }
    if (folded && list.count++ < most_lines(page)) {
        ptick_table_add(&list.table, SUBJECT, PTICK_ALERT, "!");
        ptick_table_add(&list.table, SENTENCE, PTICK_PLAIN,
                        "the linker has folded some identical functions into one, so one row has "
                        "the calls of all; ptick report --sort self names examples");
    }
    finish_list(page, &list, "Warnings");
}

/* Takes over `line`. */
static void write_footnote(struct ptick_page *page, char *line) {
    ptick_paragraph_write(page->out, page->terminal, PTICK_DIM, line);
    ptick_free(line);
}

/* A call's cost is measured on one in a thousand, so few calls say little about it. */
static bool is_cost_doubtful(const struct ptick_overview *overview) {
    bool matters = overview->cost_ns >= 0.01 * overview->wall_ns;
    return matters && overview->timed_calls && overview->timed_calls < 500000;
}

static void write_cost(struct ptick_page *page) {
    const struct ptick_overview *overview = &page->view->overview;
    uint64_t calls = overview->timed_calls + overview->counted_calls;
    if (!calls || overview->cost_ns <= 0)
        return;
    bool utf8 = page->terminal.utf8;
    double cost_ns = overview->cost_ns + overview->setup_ns;
    struct ptick_text line = {0};
    ptick_text_printf(&line, "Profiling cost about %s (%s of wall time): %s call%s at %s",
                      ptick_human_time(cost_ns, utf8).text,
                      ptick_human_percent(cost_ns / PTICK_MAX(overview->wall_ns, 1)).text,
                      ptick_human_count(calls).text, ptick_plural(calls),
                      ptick_human_time(overview->cost_ns / (double)calls, utf8).text);
    if (overview->setup_ns > 0)
        ptick_text_printf(&line, ", and %s to set up",
                          ptick_human_time(overview->setup_ns, utf8).text);
    ptick_text_puts(&line, ptick_locks_were_watched(page->view->profile)
                               ? ", beside what --locks costs."
                               : ".");
    if (is_cost_doubtful(overview))
        ptick_text_puts(&line, " With so few calls, their cost may be off severalfold.");
    write_footnote(page, ptick_text_take(&line));
}

static void write_legend(struct ptick_page *page) {
    const struct ptick_overview *overview = &page->view->overview;
    if (page->cycles)
        write_footnote(page,
                       ptick_format("Durations are in cycles of a clock that makes %s a second.",
                                    ptick_human_scaled(overview->hz).text));
    if (page->partial)
        write_footnote(
            page, ptick_strdup(
                      "? in part: some calls may be missing or untimed; the notes above say why"));
    if (page->near_step)
        write_footnote(page,
                       ptick_format("* near the clock's step: an empty call measures up to %s",
                                    ptick_page_time(page, overview->step_ns).text));
    if (page->inflated)
        write_footnote(page, ptick_strdup("+ inflated: over a tenth is the cost of profiling the "
                                          "calls inside"));
    if (page->overmeasured)
        write_footnote(page, ptick_strdup("^ more than the calls lasted: they are so short that "
                                          "reading the measure is over a tenth of it"));
    if (page->unhooked)
        write_footnote(page, ptick_strdup("> unhooked for the budget: later calls are not counted, "
                                          "and their time is their caller's"));
    if (page->estimated && overview->sample == 1)
        write_footnote(page,
                       ptick_strdup("~ estimated: the calls are all counted, but only a sample "
                                    "is timed; the others are in their caller's self time"));
    else if (page->estimated)
        write_footnote(page,
                       ptick_format("~ estimated from one call in %u; percentiles and max are "
                                    "those of the sample, and self times include calls that "
                                    "were not timed",
                                    overview->sample));
}

void ptick_page_notes(struct ptick_page *page) {
    write_untimed(page);
    write_inlined(page);
    write_hooked(page);
    write_hooks(page);
    write_warnings(page);
    size_t before = page->out->length;
    ptick_text_puts(page->out, "\n");
    ptick_page_budget(page);
    write_cost(page);
    write_legend(page);
    if (page->out->length == before + 1)
        page->out->data[--page->out->length] = '\0';
}
