#include "core/view/figure_list.h"

#include <string.h>

#define PROBE PTICK_FIGURE_OF_PROBE
#define MEASURE PTICK_FIGURE_OF_MEASURES
#define SLOW_CALL PTICK_FIGURE_OF_SLOW_CALL
#define CLOCK PTICK_FIGURE_OF_CLOCK
#define RUN PTICK_FIGURE_OF_RUN

static const char matcher[] = "the matcher";
static const char stamps[] = "two clock reads a call";
static const char histogram[] = "the histogram";
static const char calibration[] = "calibration in the process";
static const char usage[] = "getrusage(RUSAGE_THREAD)";
static const char events[] = "perf_event_open";
static const char event_cost[] = "-m NAME: two rdpmc where allowed, else four system calls";
static const char included[] = "within overhead_ns";
static const char none[] = "none";
static const char exact[] = "exact";
static const char one_step[] = "one clock step; includes part of overhead_ns";
static const char half_bucket[] = "0.4%, and one clock step";

const struct ptick_figure_info ptick_figure_list[] = {
    {"calls", PROBE, "count", "Calls begun: timed + abandoned + open + untimed", matcher, included,
     "exact; inlined calls and those begun while paused are not seen"},
    {"timed", PROBE, "count", "Calls whose duration was recorded", matcher, included, exact},
    {"abandoned", PROBE, "count",
     "Calls left by an exception, longjmp or cancellation; spans begun again or reset", matcher,
     none, "a call on a suspended coroutine can look the same"},
    {"open", PROBE, "count", "Calls that had not ended when the profile was taken", matcher, none,
     "includes abandoned calls that were not yet noticed"},
    {"untimed", PROBE, "count", "Calls only counted: by --sample, --count-only or lack of room",
     matcher, "less than overhead_ns", exact},
    {"unmatched", PROBE, "count", "Ends of a region or span that had no begin", matcher, none,
     exact},
    {"total_cycles", PROBE, "ticks", "total_ns in ticks of the clock, which are not core cycles",
     stamps, included, "as total_ns; null across different clocks"},
    {"total_ns", PROBE, "ns", "Elapsed time of timed calls; of recursive ones, the outermost",
     stamps, included, "one clock step a call; includes overhead_ns for each hooked call inside"},
    {"self_ns", PROBE, "ns", "total_ns less the time in enclosed probes", stamps, included,
     "includes part of overhead_ns for each hooked call inside"},
    {"estimated_total_ns", PROBE, "ns", "total_ns scaled up to the calls that sampling passed over",
     "the timed calls", none, "sampling error; rare slow calls are missed or overweighted"},
    {"nested_cost_ns", PROBE, "ns", "The part of total_ns that went to profiling the calls inside",
     "their number, times the overhead", none, "as overhead_ns"},
    {"mean_ns", PROBE, "ns", "Mean duration of timed calls", stamps, included, one_step},
    {"stddev_ns", PROBE, "ns", "Standard deviation of those durations", "a sum of squares",
     included, "one clock step"},
    {"min_ns", PROBE, "ns", "Shortest duration", stamps, included, one_step},
    {"p50_ns", PROBE, "ns", "Median duration, by nearest rank", histogram, included, half_bucket},
    {"p90_ns", PROBE, "ns", "90th percentile", histogram, included, half_bucket},
    {"p99_ns", PROBE, "ns", "99th percentile", histogram, included, half_bucket},
    {"p999_ns", PROBE, "ns", "99.9th percentile", histogram, included, half_bucket},
    {"max_ns", PROBE, "ns", "Longest duration", stamps, included, one_step},
    {"histogram", PROBE, "ns", "Timed calls by duration: rows of low, high and count", stamps,
     included, "buckets are up to 0.8% wide"},
    {"weighted_histogram", PROBE, "ns",
     "Under sampling, the same with each call counted by its rate", histogram, none,
     "sampling error"},
    {"instructions_per_cycle", PROBE, "ratio", "Mean instructions over mean cpu-cycles", events,
     none, "as instructions"},
    {"value", PROBE, "count", "The sum of what the program added to a counter", "ptick.h",
     "an addition", exact},

    {"wall_ns", MEASURE, "ns", "Elapsed time by the kernel's clock", "CLOCK_MONOTONIC",
     "-m wall: two more clock reads", "cut to the call's duration"},
    {"cpu_ns", MEASURE, "ns", "The thread's time on a CPU, in the program and the kernel",
     "CLOCK_THREAD_CPUTIME_ID", "-m cpu: two system calls",
     "includes part of those calls, up to the call's duration"},
    {"user_ns", MEASURE, "ns", "The thread's time on a CPU outside the kernel", usage,
     "-m user: two system calls",
     "the kernel apportions it by samples 1 to 10 ms apart, so only long totals are right"},
    {"idle_ns", MEASURE, "ns", "The thread's time off the CPU: blocked, or waiting to run",
     "elapsed time less cpu_ns", "-m idle: two system calls", "about the time of one system call"},
    {"alloc_bytes", MEASURE, "bytes", "Bytes that the thread asked its allocator for",
     "the outermost allocator call", "-m alloc: a hook on each allocation",
     "exact; mmap and an allocator with names of its own are not seen"},
    {"allocations", MEASURE, "count", "How often it asked", "the outermost allocator call",
     "-m alloc: a hook on each allocation", "as alloc_bytes"},
    {"heap_bytes", MEASURE, "bytes", "Bytes that the thread allocated less those that it freed",
     "the usable size of each block", "-m heap: a hook on each allocation and free",
     "includes the allocator's rounding; a free counts on the thread that makes it"},
    {"faults", MEASURE, "count", "The thread's page faults, minor and major", usage,
     "-m faults: two system calls", "includes ptick's own, when calls inside need more memory"},
    {"switches", MEASURE, "count", "The thread's context switches, voluntary or not", usage,
     "-m switches: two system calls", exact},
    {"instructions", MEASURE, "count", "Instructions that the thread ran outside the kernel",
     events, event_cost,
     "includes ptick's own between the two readings, and for each probe inside"},
    {"cpu-cycles", MEASURE, "count", "The core's cycles for those, at whatever speed it ran",
     events, event_cost, "as instructions"},
    {"cache-misses", MEASURE, "count",
     "Misses that the CPU counts as such, mostly of its last cache", events, event_cost,
     "as instructions"},
    {"branch-misses", MEASURE, "count", "Branches that were predicted wrongly", events, event_cost,
     "as instructions"},
    {"page-faults", MEASURE, "count", "Page faults outside the kernel, by -m perf:page-faults",
     events, "-m perf:page-faults: four system calls", "as faults"},
    {"bytes", MEASURE, "bytes",
     "Size of a copy or allocation of Kokkos, a copy on the GPU, or an MPI message",
     "Kokkos, CUPTI or the call's arguments", none, "for an MPI receive, the room in its buffer"},
    {"imbalance_ns", MEASURE, "ns",
     "The busiest OpenMP thread's work in a construct, less the mean", "-e %omp",
     "one more barrier a construct", "a preempted thread counts as working"},
    {"launch_ns", MEASURE, "ns", "The call that gave the GPU this work", "--gpu",
     "CUPTI's callbacks", "includes part of that cost"},
    {"queue_ns", MEASURE, "ns", "From that call's return until the GPU began", "--gpu",
     "CUPTI's records", "as CUPTI matches the GPU's clock to the CPU's"},
    {"tasks", MEASURE, "count", "Tasks that a pool's worker ran", "ptick.h", none, exact},
    {"task_idle_ns", MEASURE, "ns",
     "A worker's time between tasks; not before the first or after "
     "the last",
     "ptick.h", none, "one clock step a task"},

    {"ns", SLOW_CALL, "ns", "Duration of one of the slowest calls", stamps, included, one_step},
    {"at_ns", SLOW_CALL, "ns", "When it began, from the start of the first process", stamps,
     included, "between processes, as good as the system's time of day"},

    {"hz", CLOCK, "Hz", "Ticks of the clock in a second", "two readings against CLOCK_MONOTONIC",
     none, "about 100 ns over the life of the process"},
    {"resolution_ns", CLOCK, "ns", "The clock's step", calibration, "once a process",
     "no less than the time of one clock read"},
    {"overhead_ns", CLOCK, "ns", "What timing adds to one hooked call",
     "timing some of the program's own calls", "one begin or end in a thousand",
     "about 25% over millions of calls, but severalfold over thousands; too high where calls are "
     "dense; one figure for all of a process's probes"},
    {"count_overhead_ns", CLOCK, "ns", "What counting alone adds to one", calibration,
     "once a process", "under --count-only with warm caches; a program with many probes pays more"},
    {"floor_ns", CLOCK, "ns", "What an empty call measures as", calibration, "once a process",
     "one clock step"},

    {"step_ns", RUN, "ns", "The largest resolution_ns or floor_ns: times near it mean little",
     calibration, none, "one clock step"},
    {"timed_calls", RUN, "count", "Calls that paid overhead_ns", matcher, none, exact},
    {"counted_calls", RUN, "count", "Calls that paid count_overhead_ns", matcher, none, exact},
    {"cost_ns", RUN, "ns", "What profiling added to all calls", "those counts and overheads", none,
     "as overhead_ns"},
    {"setup_ns", RUN, "ns", "What ptick took to start in each process, and to hook objects",
     "the thread's CPU clock", "once an object", "leaves out loading libptick.so, fork and exit"},
    {"outside_probes", RUN, "ratio", "The share of the CPU time that was outside every probe",
     "each process's CPU clock, less the time in probes", none,
     "a lower bound: a probe's waits count as its CPU time"},
    {NULL},
};

const char *ptick_figure_scope_name(enum ptick_figure_scope scope) {
    static const char *const names[] = {"probe", "measures", "slowest", "clock", "run"};
    return names[scope];
}

const struct ptick_figure_info *ptick_figure_find(const char *name) {
    for (const struct ptick_figure_info *figure = ptick_figure_list; figure->name; figure++)
        if (strcmp(figure->name, name) == 0)
            return figure;
    return NULL;
}
