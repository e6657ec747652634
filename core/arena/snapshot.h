/* snapshot.h: read a process's numbers out of its arena, and steer it.
 *
 * The process may be running, dead or hostile: nothing in the arena is trusted, and the work is
 * bounded by its size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/config/settings.h"
#include "core/profile/record.h"

/* Changes with any change to layout.h. A collector reads this and release 1's. A process with any
 * other still sends its record when it exits. */
#define PTICK_ARENA_LAYOUT 4
#define PTICK_ARENA_OLDEST_LAYOUT 1

#define PTICK_ARENA_MAX_SIZE PTICK_MEMORY_LIMIT_MAX

/* The whole of an arena's memfd, mapped shared and writable. It is sealed against shrinking. */
struct ptick_arena_map {
    char *base;
    size_t size;
};

/* An arena holds the image of the process that made it. Forked descendants that could not reach
 * the collector, or get an arena of their own, add theirs as guests; they send no packets. */
struct ptick_arena_tenant {
    uint64_t offset; /* stands for the image in the calls below */
    struct ptick_image_id id;
    int32_t pid;
};

typedef PTICK_ARRAY(struct ptick_arena_tenant) ptick_arena_tenants;

/* Append the arena's images, the owner first. 0 or -EBADMSG. */
int ptick_arena_list(const struct ptick_arena_map *map, ptick_arena_tenants *tenants);

enum ptick_snapshot_purpose {
    PTICK_SNAPSHOT_WHOLE,
    /* To end an interval of the timeline: without hooks, measures, trace, misses or the sites of
     * nodes. The image starts to look for the slowest calls of the next one. */
    PTICK_SNAPSHOT_INTERVAL,
};

/* Make a record of one image. `hz` is the rate of this machine's cycle counter. The record ends
 * now, as PTICK_END_RUNNING, unless the process has noted its exit or an exec in progress. Its
 * revision is above that of any record that the process has sent. Damaged parts are left out with
 * a warning; -EBADMSG means that nothing could be read.
 *
 * It has every thread's slow calls, also those of the latest intervals, until
 * ptick_record_trim_calls. */
int ptick_snapshot(const struct ptick_arena_map *map, uint64_t offset, double hz,
                   enum ptick_snapshot_purpose purpose, struct ptick_record *record);

/* The same for a process's own image, at its address; whole, and trimmed. */
int ptick_snapshot_self(const void *image, double hz, struct ptick_record *record);

enum ptick_arena_command { PTICK_ARENA_PAUSE, PTICK_ARENA_RESUME, PTICK_ARENA_RESET };

/* Takes effect at each thread's next call, and in snapshots at once. */
void ptick_arena_command(const struct ptick_arena_map *map, uint64_t offset,
                         enum ptick_arena_command command);

/* Tell a running image how much CPU time its process has used, in case it cannot at its end. */
void ptick_arena_note_cpu(const struct ptick_arena_map *map, uint64_t offset, uint64_t cpu_ns);

/* The same reset for a process's own image. */
struct ptick_image;
void ptick_arena_reset(struct ptick_image *image);
