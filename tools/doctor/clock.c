#include "tools/doctor/clock.h"

#include <math.h>
#include <sched.h>
#include <time.h>

enum { PHASE_NS = 30000000, MOST_SKEW_NS = 2000 };

static struct ptick_check check_invariance(enum ptick_clock_source source) {
    struct ptick_moment start = ptick_clock_now(source), busy = start;
    while (busy.ns - start.ns < PHASE_NS)
        busy = ptick_clock_now(source);
    nanosleep(&(struct timespec){.tv_nsec = PHASE_NS}, NULL);
    double asleep_hz = ptick_clock_hz(source, busy, ptick_clock_now(source));

    double hz = ptick_clock_hz(source, start, busy);
    struct ptick_check check = ptick_check_make(
        "hz", "", "invariant: the rate asleep, against busy", ptick_answer_near(hz, hz / 1000));
    if (source == PTICK_CLOCK_MONOTONIC)
        ptick_check_give_up(&check, PTICK_CHECK_UNAVAILABLE, "the CPU's counter is not in use");
    else
        ptick_check_judge(&check, asleep_hz);
    return check;
}

static bool move_to(int cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

/* How far the counter of `cpu` is from that of `home`, by the kernel's clock; NAN if unknown. */
static double skew_ns(enum ptick_clock_source source, int home, int cpu) {
    const int route[] = {home, cpu, home};
    struct ptick_moment at[PTICK_LENGTH(route)];
    for (size_t i = 0; i < PTICK_LENGTH(route); i++) {
        if (!move_to(route[i]))
            return NAN;
        at[i] = ptick_clock_now(source);
    }
    double ticks = (double)(int64_t)(at[1].ticks - at[0].ticks);
    return fabs(ticks * 1e9 / ptick_clock_hz(source, at[0], at[2]) - (double)(at[1].ns - at[0].ns));
}

static double worst_skew_ns(enum ptick_clock_source source) {
    cpu_set_t allowed;
    int home = sched_getcpu();
    if (home < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return NAN;
    double worst = NAN;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (cpu != home && CPU_ISSET(cpu, &allowed)) /* twice, in case of an interrupt */
            worst = fmax(worst, fmin(skew_ns(source, home, cpu), skew_ns(source, home, cpu)));
    sched_setaffinity(0, sizeof allowed, &allowed);
    return worst;
}

static struct ptick_check check_agreement(enum ptick_clock_source source) {
    struct ptick_check check =
        ptick_check_make("total_ns", "", "agreement between CPUs: the largest skew",
                         (struct ptick_answer){0, 0, MOST_SKEW_NS});
    double skew = source == PTICK_CLOCK_MONOTONIC ? NAN : worst_skew_ns(source);
    if (isnan(skew))
        ptick_check_give_up(&check, PTICK_CHECK_UNAVAILABLE, "needs the counters of two CPUs");
    else
        ptick_check_judge(&check, skew);
    return check;
}

void ptick_doctor_check_clock(ptick_checks *checks, enum ptick_clock_source source) {
    *PTICK_PUSH(checks) = check_invariance(source);
    *PTICK_PUSH(checks) = check_agreement(source);
}
