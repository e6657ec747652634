/* A region of static probes begins and ends as any marker's does, with one difference. Nothing runs
 * X__done when an error leaves by longjmp, as each failed query of PostgreSQL does. That region
 * would stay open, and all later ones would seem to be inside it.
 *
 * So a region remembers its stack pointer. If it starts again no deeper in the stack, that is no
 * recursion, and the earlier one has been abandoned. */
#include "preload/usdt/sites.h"

#include "preload/marker/quick_regions.h"
#include "preload/match/matcher.h"
#include "preload/measure/splits.h"
#include "preload/probe/config.h"
#include "preload/support/bytes.h"

/* The word of a frame's arguments that the matcher leaves free. */
#define BEGAN_AT (PTICK_ARGS - 1)

/* The no-op reads nothing, so a program may well pass `p->x` with a null `p`. */
static uint64_t load(const struct static_argument *argument, uintptr_t address, size_t size) {
    uint64_t value = 0;
    bool is_sure = argument->index == NO_REGISTER &&
                   (argument->base == PTICK_DWARF_SP || argument->base == NO_REGISTER);
    uintptr_t first = address & ~(uintptr_t)7, last = (address + size - 1) & ~(uintptr_t)7;
    if (is_sure || (ptick_sys_readable(first) && (last == first || ptick_sys_readable(last))))
        memcpy(&value, (const void *)address, size);
    return value;
}

static uint64_t read_argument(const struct static_argument *argument, const uint64_t *registers) {
    size_t size = (size_t)(argument->size < 0 ? -argument->size : argument->size);
    uint64_t value = argument->offset;
    if (argument->base != NO_REGISTER)
        value += registers[argument->base] >> argument->shift;
    if (argument->index != NO_REGISTER)
        value += registers[argument->index] * argument->scale;
    if (argument->in_memory)
        value = load(argument, value, size);
    size_t unused = 64 - 8 * size;
    return argument->size < 0 ? (uint64_t)((int64_t)(value << unused) >> unused)
                              : value << unused >> unused;
}

static bool is_of(const struct frame *frame, const struct probe *row) {
    return ptick_node_probe(frame->node)->base == row;
}

static void abandon(struct recorder *recorder, struct frame *frame) {
    if (!ptick_frame_is_ghost(frame))
        frame->node->shown.abandoned++;
    frame[-1].inside += frame->inside;
    ptick_frames_remove(recorder, frame);
}

/* The error has also left the static regions that were inside it. */
static void abandon_earlier(struct recorder *recorder, const struct probe *row,
                            struct caller caller) {
    struct frame *left = NULL;
    for (struct frame *frame = recorder->top; frame > recorder->root; frame--) {
        if (is_of(frame, row) && frame->args[BEGAN_AT] > caller.sp)
            break;
        left = is_of(frame, row) ? frame : left;
    }
    for (struct frame *frame = recorder->top; left && frame >= left; frame--) {
        const struct probe_name *id = &ptick_node_probe(frame->node)->id;
        if (id->kind == PTICK_KIND_REGION && id->via == STATIC_VIA &&
            frame->args[BEGAN_AT] <= caller.sp)
            abandon(recorder, frame);
    }
}

static void begin(struct recorder *recorder, struct probe *row, const uint64_t *args,
                  struct caller caller) {
    struct beginning beginning = {row, caller.site, caller.sp, NULL, args};
    struct frame *frame = ptick_region_begin_quickly(recorder, row, caller, SECOND_TRY)
                              ? recorder->top
                              : ptick_match_begin(recorder, &beginning);
    if (frame)
        frame->args[BEGAN_AT] = caller.sp;
}

/* The region that began in this same function's frame, or else the latest. */
static struct frame *find_ending(struct recorder *recorder, const struct probe *row, uintptr_t sp) {
    struct frame *latest = NULL;
    for (struct frame *frame = recorder->top; frame > recorder->root; frame--) {
        if (is_of(frame, row) && frame->args[BEGAN_AT] == sp)
            return frame;
        latest = !latest && is_of(frame, row) ? frame : latest;
    }
    return latest;
}

static void end(struct recorder *recorder, const struct site *site, struct probe *row,
                const struct firing *firing) {
    if (recorder->unpushed) {
        recorder->unpushed--;
        return;
    }
    if (recorder->top > recorder->root && ptick_frame_is_call(recorder->top))
        ptick_park_stale(recorder, firing->sp, firing->site);
    struct frame *frame = find_ending(recorder, row, firing->sp);
    for (struct frame *above = recorder->top; frame && above > frame; above--)
        if (is_of(above, row))
            abandon(recorder, above);
    if (frame)
        ptick_match_end(recorder, frame, firing->now, firing->values.args[0]);
    else if (!site->is_unhooked)
        ptick_record_unmatched(recorder, row);
}

static bool end_quickly(const struct probe *row, uintptr_t sp, uint64_t *now) {
    struct recorder *recorder = ptick_this_recorder;
    if (!ptick_quick_hold(recorder, sp))
        return false;
    bool ended = recorder->top->args[BEGAN_AT] == sp &&
                 ptick_region_end_quickly(recorder, row, now, SECOND_TRY);
    ptick_recorder_release(recorder);
    return ended;
}

/* A span that begins at a start, or ends at an end, goes around the region. */
static void pass(const struct site *site, const uint64_t *registers, struct caller caller) {
    uint64_t now = site->role == STATIC_DONE ? ptick_now() : 0, args[PTICK_VALUE_ARGS] = {0};
    struct probe *row = site->row, *spans = site->spans;
    if (!spans && (!row || (site->role == STATIC_DONE && end_quickly(row, caller.sp, &now))))
        return;
    for (unsigned left = site->needed; left; left &= left - 1)
        args[__builtin_ctz(left)] = read_argument(&site->arguments[__builtin_ctz(left)], registers);
    if (row && site->role == STATIC_EVENT) {
        if (row->split && ptick_is_recording())
            row = ptick_split_row(row, ptick_value_of(row->split->value, args, 0));
        ptick_marker_count(row, 0, caller);
        row = NULL;
    }
    struct recorder *recorder = row || spans ? ptick_recorder_hold(caller.sp) : NULL;
    if (!recorder) {
        if (row && site->role == STATIC_START)
            ptick_count_without_recorder(row);
        return;
    }
    struct firing firing = {caller.site, caller.sp, {args}, now};
    if (row && site->role == STATIC_DONE)
        end(recorder, site, row, &firing);
    else if (row)
        abandon_earlier(recorder, row, caller);
    if (spans) {
        ptick_probe_note_called(spans);
        ptick_spans_at_begin(recorder, spans, &firing);
    }
    if (row && site->role == STATIC_START)
        begin(recorder, row, args, caller);
    ptick_recorder_release(recorder);
}

void ptick_on_site(const struct site_cell *cell, const uint64_t *registers) {
    /* As if the site had called a marker. */
    struct caller caller = {registers[PTICK_DWARF_SP] - sizeof(void *), cell->after};
    for (const struct site *site = cell->site; site; site = site->next)
        pass(site, registers, caller);
}
