#include "collector/collector.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "collector/errands.h"
#include "collector/image.h"
#include "collector/roster.h"
#include "core/arena/protocol.h"
#include "core/profile/codec.h"
#include "core/profile/interval.h"

/* Well below the time that a process waits for us, so a tick follows every stall at once. */
static const struct timeval tick_interval = {.tv_usec = 250000};

/* Reading the arenas takes at most one part in this many of a CPU. Intervals get longer to fit. */
enum { READING_SHARE = 20, READING_SHARE_UNDER_BUDGET = 100 };

enum { MAX_UNSAVED = 4 << 20 }; /* bytes of ended records, beyond which a whole save is as cheap */
enum { LEAST_NODE_SIZE = 64 };  /* encoded, of a node that has seen some calls */
#define RECENT_NS UINT64_C(60000000000)

struct ptick_collector {
    struct ptick_listener listener;
    struct ptick_server *server;
    struct ptick_roster *roster;
    struct ptick_store *store;
    struct ptick_errands *errands;
    struct ptick_timeline *timeline;
    struct ptick_text
        other_timelines; /* packets from a restored file, which we do not go on with */
    struct event *tick, *interval_end;
    struct ptick_collector_status status;
    bool changed, leaves_own_files;
    double reading_cost_s;
    ptick_record_fn *observer; /* optional */
    void *context;

    /* Since the previous save. If `can_append` is false, the next must be whole. */
    bool can_append;
    struct ptick_text unsaved_records;
    uint64_t unsaved_from_ns;
};

static void on_stored(const struct ptick_record *record, bool withdrawn, void *context) {
    struct ptick_collector *collector = context;
    if (collector->observer)
        collector->observer(record, withdrawn, collector->context);
    collector->can_append &= collector->unsaved_records.length < MAX_UNSAVED &&
                             record->nodes.count < MAX_UNSAVED / LEAST_NODE_SIZE;
    if (collector->can_append && !withdrawn)
        ptick_record_encode(record, &collector->unsaved_records);
}

static void await_interval_end(struct ptick_collector *collector, uint64_t least_ns) {
    uint64_t wait_us = ptick_count_since(ptick_timeline_due_ns(collector->timeline, least_ns),
                                         ptick_steady_now().ns) /
                       1000;
    event_base_update_cache_time(event_get_base(collector->interval_end));
    event_add(collector->interval_end,
              &(struct timeval){(time_t)(wait_us / 1000000), (suseconds_t)(wait_us % 1000000)});
}

static void on_interval_end(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor, (void)what;
    struct ptick_collector *collector = context;
    struct ptick_instant now = ptick_steady_now();
    clock_t before = clock();
    ptick_roster_end_interval(collector->roster);
    ptick_timeline_end_interval(collector->timeline, now);
    collector->reading_cost_s = (double)(clock() - before) / CLOCKS_PER_SEC;
    int share = ptick_collector_has_budget(collector) ? READING_SHARE_UNDER_BUDGET : READING_SHARE;
    await_interval_end(collector, (uint64_t)(collector->reading_cost_s * 1e9 * share));
}

static void start_timeline(struct ptick_collector *collector) {
    if (collector->timeline)
        ptick_timeline_destroy(collector->timeline);
    ptick_text_fini(&collector->other_timelines);
    collector->timeline = ptick_timeline_create(ptick_steady_now().ns);
    ptick_roster_use_timeline(collector->roster, collector->timeline);
    await_interval_end(collector, 0);
}

static void write_timelines(struct ptick_collector *collector, uint64_t since_ns,
                            struct ptick_text *out) {
    if (!since_ns && collector->other_timelines.length)
        ptick_text_add(out, collector->other_timelines.data, collector->other_timelines.length);
    ptick_timeline_write(collector->timeline, since_ns, ptick_steady_now(), out);
}

static void write_snapshot(struct ptick_collector *collector, uint64_t since_ns,
                           struct ptick_text *out) {
    struct ptick_profile live = {0};
    ptick_roster_read(collector->roster, PTICK_READ_ALL, &live, NULL);
    ptick_store_encode(collector->store, out);
    ptick_profile_encode(&live, out);
    ptick_profile_fini(&live);
    write_timelines(collector, since_ns, out);
}

static void announce_dropped_calls(struct ptick_collector *collector) {
    struct ptick_profile dropped = {0};
    ptick_roster_read(collector->roster, PTICK_READ_ALL, &dropped, NULL);
    PTICK_EACH (record, &dropped.records) {
        /* The end of a call that began before a reset is never recorded. */
        PTICK_EACH (node, &record->nodes) {
            node->untimed += node->open;
            node->open = 0;
        }
        collector->observer(record, false, collector->context);
    }
    ptick_profile_fini(&dropped);
}

static void reset(struct ptick_collector *collector) {
    if (collector->observer)
        announce_dropped_calls(collector);
    start_timeline(collector);
    ptick_roster_command(collector->roster, PTICK_ARENA_RESET);
    ptick_store_empty(collector->store, NULL);
    collector->can_append = false;
    collector->status.reset_ns = ptick_clock_monotonic_ns();
}

static void set_paused(struct ptick_collector *collector, bool paused) {
    ptick_socket_mark(&collector->listener, PTICK_RESUMED_SUFFIX, !paused);
    ptick_roster_command(collector->roster, paused ? PTICK_ARENA_PAUSE : PTICK_ARENA_RESUME);
    collector->status.paused = paused;
}

struct ptick_collector_status ptick_collector_status(const struct ptick_collector *collector) {
    struct ptick_collector_status status = collector->status;
    status.now_ns = ptick_clock_monotonic_ns();
    status.hz = ptick_roster_hz(collector->roster);
    status.live = (uint32_t)ptick_roster_count(collector->roster);
    return status;
}

static bool answer_order(struct ptick_collector *collector, const struct ptick_message *message,
                         struct ptick_text *payload) {
    const char *bytes = message->payload;
    struct ptick_slice rest = {bytes + 1, bytes + message->packet.length};
    struct ptick_collector_status status = ptick_collector_status(collector);
    struct ptick_order order;
    uint64_t number;
    ptick_text_add(payload, &status, sizeof status);
    if (bytes[0] == PTICK_REQUEST_ORDER && ptick_orders_next(&rest, &order)) {
        number = ptick_errands_order(collector->errands, order.kind, order.patterns);
        ptick_text_add(payload, &number, sizeof number);
    } else if (bytes[0] == PTICK_REQUEST_RESULT && ptick_slice_length(rest) == sizeof number) {
        memcpy(&number, rest.start, sizeof number);
        ptick_errands_write_result(collector->errands, number, payload);
    }
    return payload->length > sizeof status;
}

static void answer(struct ptick_collector *collector, struct ptick_message *message) {
    unsigned request = *(const unsigned char *)message->payload;
    struct ptick_text payload = {0};
    if (message->peer.may_steer && message->packet.length > 1 &&
        answer_order(collector, message, &payload))
        ptick_packet_write(&message->reply, PTICK_PACKET_CONTROL, 0, payload.data, payload.length);
    ptick_text_fini(&payload);
    if (!message->peer.may_steer || message->packet.length != 1 || request > PTICK_REQUEST_RECENT)
        return;
    ptick_roster_refresh(collector->roster);
    if (request == PTICK_REQUEST_PAUSE || request == PTICK_REQUEST_RESUME)
        set_paused(collector, request == PTICK_REQUEST_PAUSE);
    if (request == PTICK_REQUEST_RESET)
        reset(collector);
    struct ptick_collector_status status = ptick_collector_status(collector);
    ptick_text_add(&payload, &status, sizeof status);
    if (request == PTICK_REQUEST_SNAPSHOT)
        write_snapshot(collector, 0, &payload);
    if (request == PTICK_REQUEST_RECENT)
        write_snapshot(collector, ptick_steady_now().ns - RECENT_NS, &payload);
    if (payload.length <= PTICK_PACKET_MAX_PAYLOAD)
        ptick_packet_write(&message->reply, PTICK_PACKET_CONTROL, 0, payload.data, payload.length);
    ptick_text_fini(&payload);
}

static void on_message(struct ptick_message *message, void *context) {
    struct ptick_collector *collector = context;
    collector->changed = true;
    if (message->packet.type == PTICK_PACKET_CONTROL)
        answer(collector, message);
    else
        ptick_roster_receive(collector->roster, message);
}

/* A process that gave up waiting for us has left a mark. */
static void see_to_stall(struct ptick_collector *collector) {
    if (!ptick_socket_mark(&collector->listener, PTICK_STALLED_SUFFIX, false) ||
        !collector->leaves_own_files)
        return;
    struct ptick_record record;
    ptick_image_describe_warning(PTICK_LOSS_COLLECTOR_STALLED, NULL, NULL, &record);
    ptick_store_add(collector->store, &record);
    collector->changed = true;
}

static void on_tick(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor, (void)what;
    struct ptick_collector *collector = context;
    see_to_stall(collector);
    ptick_roster_tick(collector->roster);
    ptick_errands_tick(collector->errands);
}

int ptick_collector_create(struct event_base *base, const struct ptick_collector_options *options,
                           struct ptick_collector **created, struct ptick_text *error) {
    struct ptick_listener listener;
    int err = ptick_socket_listen(&listener, options->socket, error);
    if (err < 0)
        return err;
    struct ptick_collector *collector = *created = ptick_alloc(sizeof *collector);
    collector->listener = listener;
    collector->store = ptick_store_create(options->limits);
    collector->server = ptick_server_create(base, listener.descriptor, on_message, collector);
    collector->roster =
        ptick_roster_create(base, collector->server, collector->store, options->why);
    collector->tick = event_new(base, -1, EV_PERSIST, on_tick, collector);
    event_add(collector->tick, &tick_interval);
    collector->interval_end = evtimer_new(base, on_interval_end, collector);
    start_timeline(collector);
    ptick_store_observe(collector->store, on_stored, collector);
    collector->errands = ptick_errands_create(base, &collector->listener, collector->roster,
                                              collector->store, options->leaves_own_files);
    collector->leaves_own_files = options->leaves_own_files;
    collector->status.pid = getpid();
    collector->status.paused = options->paused;
    snprintf(collector->status.title, sizeof collector->status.title, "%s", options->title);
    return 0;
}

void ptick_collector_destroy(struct ptick_collector *collector) {
    event_free(collector->tick);
    event_free(collector->interval_end);
    ptick_errands_destroy(collector->errands);
    ptick_roster_destroy(collector->roster);
    ptick_server_destroy(collector->server);
    ptick_store_destroy(collector->store);
    ptick_timeline_destroy(collector->timeline);
    ptick_text_fini(&collector->other_timelines);
    ptick_text_fini(&collector->unsaved_records);
    ptick_socket_close(&collector->listener);
    ptick_free(collector);
}

const char *ptick_collector_socket(const struct ptick_collector *collector) {
    return collector->listener.path;
}

static void resume_timeline(struct ptick_collector *collector, const struct ptick_record *saved) {
    ptick_steady_pass(saved->start_ns);
    PTICK_EACH (interval, &saved->intervals) /* the time of day may have been set back since */
        ptick_steady_pass(saved->start_ns + ptick_interval_end_ns(interval));
    ptick_timeline_resume(collector->timeline, saved, ptick_steady_now().ns);
    await_interval_end(collector, 0);
}

void ptick_collector_restore(struct ptick_collector *collector, struct ptick_profile *saved) {
    PTICK_EACH (timeline, &saved->timelines) {
        if (timeline == &saved->timelines.items[saved->timelines.count - 1])
            resume_timeline(collector, timeline);
        else
            ptick_timeline_encode(timeline, &(struct ptick_text){0}, &collector->other_timelines);
    }
    ptick_store_restore(collector->store, saved);
}

void ptick_collector_reaped(struct ptick_collector *collector, pid_t pid, int status) {
    ptick_roster_reaped(collector->roster, pid, status);
}

bool ptick_collector_profiles(struct ptick_collector *collector, pid_t pid) {
    ptick_roster_refresh(collector->roster);
    return ptick_roster_has(collector->roster, pid);
}

bool ptick_collector_has_live_process(const struct ptick_collector *collector) {
    ptick_pids pids = {0};
    ptick_roster_list(collector->roster, &pids);
    bool has_one = pids.count;
    PTICK_CLEAR(&pids);
    return has_one;
}

struct ptick_errands *ptick_collector_errands(struct ptick_collector *collector) {
    return collector->errands;
}

bool ptick_collector_is_empty(const struct ptick_collector *collector) {
    return !ptick_roster_count(collector->roster) && ptick_store_is_empty(collector->store);
}

bool ptick_collector_has_budget(const struct ptick_collector *collector) {
    return ptick_roster_has_budget(collector->roster);
}

double ptick_collector_reading_cost_s(const struct ptick_collector *collector) {
    return collector->reading_cost_s;
}

bool ptick_collector_changed(struct ptick_collector *collector) {
    bool live = ptick_roster_count(collector->roster) > 0;
    bool changed = collector->changed || live;
    collector->changed = live; /* its end sends no message */
    return changed;
}

void ptick_collector_observe(struct ptick_collector *collector, ptick_record_fn *observer,
                             void *context) {
    collector->observer = observer;
    collector->context = context;
}

void ptick_collector_read_live(struct ptick_collector *collector, struct ptick_profile *profile) {
    ptick_roster_refresh(collector->roster);
    ptick_roster_read(collector->roster, PTICK_READ_ALL, profile, NULL);
}

void ptick_collector_begin_save(struct ptick_collector *collector, struct ptick_save *save) {
    ptick_roster_refresh(collector->roster);
    save->whole |= !collector->can_append;
    ptick_roster_read(collector->roster, save->whole ? PTICK_READ_ALL_TO_SAVE : PTICK_READ_UNSAVED,
                      &save->live, &save->idle);
    save->news = collector->unsaved_records;
    collector->unsaved_records = (struct ptick_text){0};
    collector->can_append = true;
    /* For a whole save this only counts the revision, which the child could not tell us. */
    struct ptick_instant now = ptick_steady_now();
    collector->unsaved_from_ns = ptick_timeline_write(
        collector->timeline, save->whole ? now.ns : collector->unsaved_from_ns, now, &save->news);
}

void ptick_collector_finish_save(struct ptick_collector *collector, struct ptick_save *save,
                                 struct ptick_profile *profile) {
    if (save->whole) {
        save->news.length = 0;
        ptick_store_encode(collector->store, &save->news);
        write_timelines(collector, 0, &save->news);
    }
    ptick_control_decode(profile, save->news.data, save->news.length);
    PTICK_EACH (record, &save->live.records)
        ptick_profile_add(profile, record);
    for (size_t i = 0; i < save->idle.count && profile->timelines.count; i++)
        *PTICK_PUSH(&profile->timelines.items[0].idle) = save->idle.items[i];
}

void ptick_save_fini(struct ptick_save *save) {
    PTICK_CLEAR(&save->idle);
    ptick_profile_fini(&save->live);
    ptick_text_fini(&save->news);
}

void ptick_collector_close_door(struct ptick_collector *collector) {
    shutdown(collector->listener.descriptor, SHUT_RD);
    ptick_roster_refresh(collector->roster);
}

void ptick_collector_finish(struct ptick_collector *collector, struct ptick_profile *profile) {
    ptick_collector_close_door(collector);
    ptick_errands_tick(collector->errands);
    ptick_roster_dismiss(collector->roster);
    see_to_stall(collector);
    ptick_store_empty(collector->store, profile);
    struct ptick_text bytes = {0};
    write_timelines(collector, 0, &bytes);
    ptick_control_decode(profile, bytes.data, bytes.length);
    ptick_text_fini(&bytes);
}
