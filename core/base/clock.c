/* The cycle counter is cheap to read, but nothing tells its rate. We find that by comparing it with
 * the monotonic clock over as long a time as there is, which makes it exact to parts in a million.
 *
 * That fails if one clock jumps and the other does not. The monotonic clock stands still while the
 * machine is suspended, and is shifted in a time namespace; the counter may restart after a
 * suspend. So the rate is also measured once over a time too short for any of that. The short
 * measurement is good to about a part in a thousand, and stands in when the long one disagrees.
 *
 * This runs in the middle of the program's calls too, so it is built without vector registers. */
#include "core/base/clock.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "core/base/cpu.h"
#include "core/base/median.h"

#define NS_PER_S 1000000000
#define SHORT_NS 100000
#define MOST_READINGS 10000 /* in a sandbox the monotonic clock may seem to stand still */
#define RISES 31
#define CLOCK_SOURCES_FILE "/sys/devices/system/clocksource/clocksource0/available_clocksource"

/* The short measurement, and how far a true rate can be from it. `hz` is set last. */
static struct { _Atomic uint64_t hz, tolerance_hz; } reference;

const char *ptick_clock_name(enum ptick_clock_source source) {
    static const char *const names[] = {"monotonic", "tsc", "cntvct"};
    return names[source];
}

/* The kernel checks the time stamp counter between CPUs and against other clocks, and takes it off
 * this list if it fails. Which source is in use says less: a virtual machine may prefer its host's.
 */
static bool kernel_rejects_tsc(void) {
    char sources[256] = "";
    long file = PTICK_SYSCALL(SYS_openat, AT_FDCWD, CLOCK_SOURCES_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    long size = PTICK_SYSCALL(SYS_read, file, sources, sizeof sources - 1);
    PTICK_SYSCALL(SYS_close, file);
    for (const char *name = sources; *name; name += strspn(name, " \n")) {
        size_t length = strcspn(name, " \n");
        if (length == strlen("tsc") && !strncmp(name, "tsc", length))
            return false;
        name += length;
    }
    return size > 0;
}

enum ptick_clock_source ptick_clock_best(void) {
    enum ptick_clock_source source =
        ptick_cpu_clock_is_steady() ? PTICK_CPU_CLOCK : PTICK_CLOCK_MONOTONIC;
    return source == PTICK_CLOCK_TSC && kernel_rejects_tsc() ? PTICK_CLOCK_MONOTONIC : source;
}

static uint64_t read_ns(clockid_t clock) {
    struct timespec now = {0};
    PTICK_SYSCALL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t ptick_clock_monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t ptick_clock_realtime_ns(void) {
    return read_ns(CLOCK_REALTIME);
}

struct ptick_moment ptick_clock_now(enum ptick_clock_source source) {
    if (source == PTICK_CLOCK_MONOTONIC) {
        uint64_t ns = ptick_clock_monotonic_ns();
        return (struct ptick_moment){ns, ns};
    }
    /* An interrupt between the reads would skew the rate: keep the tightest of a few tries. */
    struct ptick_moment best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = ptick_cpu_ticks();
        uint64_t ns = ptick_clock_monotonic_ns();
        uint64_t gap = ptick_cpu_ticks() - before;
        if (gap < tightest) {
            tightest = gap;
            best = (struct ptick_moment){before + gap / 2, ns, gap / 2 + 1};
        }
    }
    return best;
}

/* 0 if either clock has not moved forward. */
static uint64_t rate_between(struct ptick_moment from, struct ptick_moment to) {
    if (to.ns <= from.ns || to.ticks <= from.ticks)
        return 0;
    return (uint64_t)((unsigned __int128)(to.ticks - from.ticks) * NS_PER_S / (to.ns - from.ns));
}

void ptick_clock_learn(enum ptick_clock_source source, struct ptick_moment since) {
    if (source == PTICK_CLOCK_MONOTONIC)
        return;
    struct ptick_moment now = ptick_clock_now(source);
    for (int i = 0; i < MOST_READINGS && now.ns - since.ns < SHORT_NS; i++)
        now = ptick_clock_now(source);
    uint64_t hz = rate_between(since, now);
    if (!hz)
        return;
    /* The readings' own error, and the 500 ppm by which NTP may steer the clock either way. */
    reference.tolerance_hz =
        hz * (since.error_ticks + now.error_ticks) / (now.ticks - since.ticks) + hz / 1000;
    reference.hz = hz;
}

uint64_t ptick_clock_rate(enum ptick_clock_source source, struct ptick_moment since) {
    if (source == PTICK_CLOCK_MONOTONIC)
        return NS_PER_S;
    if (!reference.hz)
        ptick_clock_learn(source, ptick_clock_now(source));
    uint64_t hz = rate_between(since, ptick_clock_now(source)), short_hz = reference.hz;
    if (!short_hz)
        return hz ? hz : NS_PER_S;
    return (hz > short_hz ? hz - short_hz : short_hz - hz) <= reference.tolerance_hz ? hz
                                                                                     : short_hz;
}

/* The median, not the least: AMD's counter moves once in 10 ns, but adds 1 for each further reading
 * within that time. */
uint64_t ptick_clock_step(uint64_t (*read_ticks)(void)) {
    uint64_t rises[RISES], last = read_ticks();
    size_t count = 0;
    for (int i = 0; count < RISES && i < MOST_READINGS; i++) {
        uint64_t now = read_ticks();
        if (now > last)
            rises[count++] = now - last;
        last = now;
    }
    return ptick_median(rises, count);
}
