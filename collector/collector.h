/* collector.h: gathers the numbers of profiled processes, on the caller's event loop.
 *
 *     socket.h   where it listens, and who may talk      server.h   packets from clients
 *     roster.h   live images, watched until they end     image.h    the record of one of them
 *     arenas.h   their shared memory                     store.h    ended images
 *     timeline.h their latency over time                 control.h  the other end of ctl and top
 *     metrics.h  the HTTP endpoint                       system.h   /proc, pidfds and limits
 *     errands.h  attaching and changing hooks           tour.h     the child that does so
 *     visit/     how it gets into a process              why/       what threads do in long calls
 */
#pragma once

#include <event2/event.h>
#include <sys/types.h>

#include "collector/control.h"
#include "collector/store.h"
#include "core/config/settings.h"

struct ptick_collector_options {
    const char *socket; /* NULL for the user's default */
    const char *title;  /* tells the user which collector this is */
    bool paused;        /* its processes are set to start so */
    struct ptick_store_limits limits;
    bool leaves_own_files; /* nothing gathers those that processes write when it does not answer */
    enum ptick_why_mode why; /* for the processes that have no --why of their own */
};

struct ptick_collector;

/* Start listening. Fails as ptick_socket_listen does. */
int ptick_collector_create(struct event_base *base, const struct ptick_collector_options *options,
                           struct ptick_collector **created, struct ptick_text *error);
void ptick_collector_destroy(struct ptick_collector *collector);

/* The absolute path. */
const char *ptick_collector_socket(const struct ptick_collector *collector);

struct ptick_collector_status ptick_collector_status(const struct ptick_collector *collector);

/* Go on from what an earlier collector saved. Empties `saved`. */
void ptick_collector_restore(struct ptick_collector *collector, struct ptick_profile *saved);

/* Tell of a child's end, with the status that waitpid gave. */
void ptick_collector_reaped(struct ptick_collector *collector, pid_t pid, int status);

/* Whether process `pid` has greeted us, and has not ended or begun an exec since. */
bool ptick_collector_profiles(struct ptick_collector *collector, pid_t pid);

/* Of those that have a pid in our namespace. */
bool ptick_collector_has_live_process(const struct ptick_collector *collector);

struct ptick_errands *ptick_collector_errands(struct ptick_collector *collector);

bool ptick_collector_is_empty(const struct ptick_collector *collector);

/* Whether a live process runs under --budget, so that periodic work should take less. */
bool ptick_collector_has_budget(const struct ptick_collector *collector);

/* The CPU time that it took to read all live processes, at the end of the latest interval. */
double ptick_collector_reading_cost_s(const struct ptick_collector *collector);

/* Whether the numbers may have changed since this was last asked. */
bool ptick_collector_changed(struct ptick_collector *collector);

/* Tell `observer` of each record that has become final: of an image that has ended, or of a live
 * one's calls that a reset drops. With the live images, these add up to every call ever made. */
void ptick_collector_observe(struct ptick_collector *collector, ptick_record_fn *observer,
                             void *context);
void ptick_collector_read_live(struct ptick_collector *collector, struct ptick_profile *profile);

/* A save takes two steps. The first costs only what has changed, and is for the event loop. The
 * second may take long, and is for a forked child. */
struct ptick_save {
    bool whole; /* else it has what to append to the previous save. The first step may set it. */
    struct ptick_profile live;
    ptick_idle_images idle;
    struct ptick_text news;
};

void ptick_collector_begin_save(struct ptick_collector *collector, struct ptick_save *save);
void ptick_collector_finish_save(struct ptick_collector *collector, struct ptick_save *save,
                                 struct ptick_profile *profile);
void ptick_save_fini(struct ptick_save *save);

/* Turn newcomers away: their connect is refused, and they keep their own file. */
void ptick_collector_close_door(struct ptick_collector *collector);

/* Do that, and move all that there is to `profile`. Only destroy may follow. */
void ptick_collector_finish(struct ptick_collector *collector, struct ptick_profile *profile);
