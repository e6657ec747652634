#include "tools/common/autosave.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/glibc.h"
#include "tools/common/command.h"
#include "tools/common/profile_file.h"
#include "tools/common/recording.h"

/* A save costs CPU time that the program may feel, so a run risks its last fifth instead. */
enum { SHORTEST_PAUSE_S = 2, LONGEST_PAUSE_S = 60, PAUSES_IN_A_RUN = 4 };

/* Saving takes at most about one part in this many of a CPU. With a huge profile the pauses grow.
 */
enum { SAVING_SHARE = 25, SAVING_SHARE_UNDER_BUDGET = 200 };

/* What the first save will cost is guessed from what a reading for the timeline does. */
enum { READINGS_IN_A_SAVE = 5 };

/* A save appends what is new. The file is rewritten when it has grown by this and an eighth. */
enum { LEAST_GROWTH = 1 << 20 };

struct ptick_autosave {
    struct ptick_collector *collector;
    const char *path;
    struct event *timer;
    time_t elapsed_s;
    pid_t writer; /* 0 if none is at work */
    /* The CPU time that the last writer took, in memory that it shares; optional. Naming the
     * functions of stacks can be most of a save. */
    clock_t *writer_took;
    bool interim, has_saved;
    bool writing_whole;
    struct stat saved; /* the file after the last save */
    off_t whole_size;  /* its size after the last that was whole */
    bool failing;      /* the last save failed, and that has been said */
};

static _Noreturn void write_file(const struct ptick_autosave *autosave, struct ptick_save *save) {
    ptick_close_from(autosave->failing ? STDERR_FILENO : STDERR_FILENO + 1);
    struct ptick_profile profile = {0};
    ptick_collector_finish_save(autosave->collector, save, &profile);
    ptick_recording_complete(&profile);
    if (autosave->interim && profile.records.count)
        ptick_losses_add(&profile.records.items[0].losses, PTICK_LOSS_SAVED_ON_THE_WAY, 1, NULL,
                         NULL);
    bool keep_old = autosave->interim && !autosave->has_saved;
    int err = !save->whole ? ptick_profile_append(&profile, autosave->path)
              : keep_old   ? ptick_recording_save(&profile, autosave->path)
                           : ptick_profile_save(&profile, autosave->path);
    if (autosave->writer_took)
        *autosave->writer_took = clock();
    _exit(err < 0);
}

/* Not if someone has moved or changed the file since. */
static bool can_append(const struct ptick_autosave *autosave) {
    struct stat now;
    return autosave->has_saved && !autosave->failing && stat(autosave->path, &now) == 0 &&
           now.st_ino == autosave->saved.st_ino && now.st_size == autosave->saved.st_size &&
           now.st_size - autosave->whole_size < PTICK_MAX(autosave->whole_size / 8, LEAST_GROWTH);
}

static void start_writer(struct ptick_autosave *autosave) {
    if (autosave->interim && !autosave->has_saved && ptick_collector_is_empty(autosave->collector))
        return; /* the previous file must not give way to one with nothing in it */
    struct ptick_save save = {.whole = !can_append(autosave)};
    ptick_collector_begin_save(autosave->collector, &save);
    autosave->writing_whole = save.whole;
    /* The writer finishes its job, whatever the terminal sends. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        write_file(autosave, &save);
    if (pid < 0 && !autosave->failing)
        ptick_diag("cannot save %s: fork: %s", autosave->path, ptick_strerror(errno));
    sigprocmask(SIG_SETMASK, &before, NULL);
    autosave->failing |= pid < 0;
    autosave->writer = PTICK_MAX(pid, 0);
    ptick_save_fini(&save);
}

bool ptick_autosave_reaped(struct ptick_autosave *autosave, pid_t pid, int status) {
    if (pid != autosave->writer)
        return false;
    if (autosave->failing && status == 0)
        ptick_diag("%s is being saved again", autosave->path);
    else if (!autosave->failing && WIFSIGNALED(status))
        ptick_diag("cannot save %s: the writer died of signal %d", autosave->path,
                   WTERMSIG(status));
    autosave->failing = status != 0;
    autosave->has_saved |= status == 0;
    autosave->writer = 0;
    if (status == 0 && stat(autosave->path, &autosave->saved) == 0 && autosave->writing_whole)
        autosave->whole_size = autosave->saved.st_size;
    return true;
}

static void reap_writer(struct ptick_autosave *autosave, int options) {
    int status;
    if (autosave->writer && TEMP_FAILURE_RETRY(waitpid(autosave->writer, &status, options)) > 0)
        ptick_autosave_reaped(autosave, autosave->writer, status);
}

/* A run with a large profile is not saved on the way until it has lasted long enough to pay for
 * that, or a minute. Under --budget it always waits the minute. */
static bool is_too_early(const struct ptick_autosave *autosave) {
    double cost_s = READINGS_IN_A_SAVE * ptick_collector_reading_cost_s(autosave->collector);
    return autosave->interim && !autosave->has_saved && autosave->elapsed_s < LONGEST_PAUSE_S &&
           (ptick_collector_has_budget(autosave->collector) ||
            (double)autosave->elapsed_s < cost_s * SAVING_SHARE);
}

static void set_timer(struct ptick_autosave *autosave, double cost_s) {
    time_t pause_s = autosave->interim ? autosave->elapsed_s / PAUSES_IN_A_RUN : 0;
    pause_s = PTICK_MAX(pause_s, SHORTEST_PAUSE_S);
    pause_s = PTICK_MIN(pause_s, LONGEST_PAUSE_S);
    int share =
        ptick_collector_has_budget(autosave->collector) ? SAVING_SHARE_UNDER_BUDGET : SAVING_SHARE;
    pause_s = PTICK_MAX(pause_s, (time_t)(cost_s * share));
    autosave->elapsed_s += pause_s;
    event_add(autosave->timer, &(struct timeval){.tv_sec = pause_s});
}

static void on_timer(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor, (void)what;
    struct ptick_autosave *autosave = context;
    reap_writer(autosave, WNOHANG);
    clock_t before = clock();
    if (!autosave->writer && !is_too_early(autosave) &&
        (ptick_collector_changed(autosave->collector) || autosave->failing))
        start_writer(autosave);
    clock_t took = clock() - before; /* a first writer will take about as long again */
    took += PTICK_MAX(took, autosave->writer && autosave->writer_took ? *autosave->writer_took : 0);
    set_timer(autosave, (double)took / CLOCKS_PER_SEC);
}

struct ptick_autosave *ptick_autosave_create(struct event_base *base,
                                             struct ptick_collector *collector, const char *path) {
    struct ptick_autosave *autosave = ptick_alloc(sizeof *autosave);
    *autosave = (struct ptick_autosave){.collector = collector, .path = path};
    void *shared =
        mmap(NULL, sizeof(clock_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    autosave->writer_took = shared == MAP_FAILED ? NULL : shared;
    autosave->timer = evtimer_new(base, on_timer, autosave);
    if (ptick_recording_is_file(path)) /* a stream gets one profile, at the end */
        set_timer(autosave, 0);
    return autosave;
}

struct ptick_autosave *ptick_autosave_create_interim(struct event_base *base,
                                                     struct ptick_collector *collector,
                                                     const char *path) {
    struct ptick_autosave *autosave = ptick_autosave_create(base, collector, path);
    autosave->interim = true;
    return autosave;
}

bool ptick_autosave_destroy(struct ptick_autosave *autosave) {
    reap_writer(autosave, 0);
    bool has_saved = autosave->has_saved;
    event_free(autosave->timer);
    if (autosave->writer_took)
        munmap(autosave->writer_took, sizeof(clock_t));
    ptick_free(autosave);
    return has_saved;
}
