#include "core/arena/open_calls.h"

#include <errno.h>
#include <string.h>

#include "core/arena/reader.h"

/* The thread sets `start` and then `node`. So a node belongs to a start that was there both before
 * and after it was read. False above the top, and if the call has ended meanwhile. */
static bool read_level(struct ptick_arena_reader *reader,
                       const struct ptick_arena_open_call *address,
                       struct ptick_arena_open_call *call) {
    return PTICK_ARENA_READ(reader, PTICK_ARENA_MEMBER(address, start), &call->start) &&
           ptick_arena_read(reader, PTICK_ARENA_MEMBER(address, node), (void *)&call->node,
                            sizeof(void *)) &&
           call->node &&
           ptick_arena_still_has(reader, PTICK_ARENA_MEMBER(address, start), &call->start,
                                 sizeof call->start);
}

static void read_stack(struct ptick_arena_reader *reader, const struct ptick_arena_thread *thread,
                       struct ptick_open_calls *open) {
    uint32_t room = PTICK_MIN(thread->open_call_room, (uint32_t)PTICK_OPEN_CALLS_MAX), probe;
    struct ptick_arena_open_call call;
    for (uint32_t i = 0;
         i < room && read_level(reader, PTICK_ARENA_ELEMENT(thread->open_calls, i), &call); i++)
        if (call.node != PTICK_UNRECORDED_CALL &&
            PTICK_ARENA_READ(reader, PTICK_ARENA_MEMBER(call.node, probe), &probe))
            *PTICK_PUSH(&open->calls) = (struct ptick_begun_call){probe, call.start};
}

/* One that is being written just now is passed over: its thread may never finish it. */
static void read_ends(struct ptick_arena_reader *reader, struct ptick_open_calls *open) {
    const struct ptick_arena_ends *ends = reader->live->ends;
    uint64_t count;
    if (!ends || !ptick_arena_read(reader, PTICK_ARENA_MEMBER(ends, count), &count, sizeof count))
        return;
    const struct ptick_arena_end *items = PTICK_ARENA_MEMBER(ends, items);
    for (uint64_t left = PTICK_MIN(count - open->ends_read, (uint64_t)PTICK_ENDS_KEPT); left--;) {
        uint64_t number = count - left;
        const struct ptick_arena_end *address =
            PTICK_ARENA_ELEMENT(items, number % PTICK_ENDS_KEPT);
        struct ptick_arena_end end;
        if (ptick_arena_still_has(reader, address, &number, sizeof number) &&
            PTICK_ARENA_READ(reader, address, &end) &&
            ptick_arena_still_has(reader, address, &number, sizeof number))
            *PTICK_PUSH(&open->ends) = end;
    }
    open->ends_read = count;
}

int ptick_open_calls_read(const struct ptick_arena_map *map, uint64_t offset,
                          struct ptick_open_calls *open) {
    const struct ptick_image *image = ptick_arena_image(map, offset);
    open->threads.count = open->calls.count = open->ends.count = 0;
    if (!image)
        return -EBADMSG;
    struct ptick_arena_reader reader;
    ptick_arena_reader_init(&reader, map, image);
    if (reader.image.layout <= 1)
        return -ENOTSUP;
    read_ends(&reader, open);
    PTICK_ARRAY(struct ptick_arena_thread) threads = {0};
    PTICK_ARENA_READ_LIST(&reader, threads, &threads);
    /* A signal handler's recorder is left out: it is in use only while ptick was interrupted. */
    PTICK_EACH (thread, &threads) {
        if (!thread->count || !thread->open_calls || thread->host)
            continue;
        struct ptick_busy_thread busy = {thread->tid, .first = open->calls.count};
        memcpy(busy.name, thread->name, sizeof thread->name);
        if (thread->generation == reader.image.control / PTICK_GENERATION)
            read_stack(&reader, thread, open);
        busy.count = open->calls.count - busy.first;
        *PTICK_PUSH(&open->threads) = busy;
    }
    PTICK_CLEAR(&threads);
    return 0;
}

void ptick_open_calls_fini(struct ptick_open_calls *open) {
    PTICK_CLEAR(&open->threads);
    PTICK_CLEAR(&open->calls);
    PTICK_CLEAR(&open->ends);
}
