"""What ptick costs the program: it is told, and its longer pauses are in no call's duration."""
import statistics

import pytest

LOADS = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <ptick/ptick.h>
static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}
int main(int argc, char **argv) {
    for (int round = 0; round < 10; round++) {
        long before = now();
        PTICK_BEGIN("load");
        void *library = dlopen(argv[1], RTLD_NOW);
        PTICK_END("load");
        printf("%ld\n", now() - before);
        dlclose(library);
    }
}"""

LOOP = """
volatile int kept;
__attribute__((noipa)) void leaf(void) { kept++; }
int main(void) { for (int i = 0; i < CALLS; i++) leaf(); }"""


def test_hooking_a_library_does_not_pass_for_the_latency_of_loading_it(ptick, program):
    library = program("".join(f"int f{n}(int x) {{ return x * {n}; }}" for n in range(1000)),
                      "-O0", "-shared", "-fPIC", name="libmany.so")
    report = ptick.run(program(LOADS), library, hooks="libmany*:f*", options=["-m", "cpu"])
    quickest_ns = min(map(int, report.result.stdout.split()))
    load = report.probe("load")
    assert 0 < load["min_ns"] < 0.6 * quickest_ns
    assert load["measures"]["cpu_ns"]["total"] <= 1.01 * load["total_ns"]


def test_the_cost_of_a_call_is_that_in_the_running_program(ptick, program):
    """The loop at the start has no measure, and this one takes two system calls a call."""
    app = program(LOOP, "-DCALLS=300000")
    plain, measured = (ptick.run(app, hooks="leaf", options=options)["processes"][0]["clock"]
                       for options in ([], ["-m", "cpu=leaf", "-m", "faults=leaf"]))
    assert measured["overhead_ns"] > 2 * plain["overhead_ns"] > 0


def test_the_cost_is_never_more_than_the_program_took(ptick, program):
    run = ptick.run(program(LOOP, "-DCALLS=8000000"), hooks="leaf")["run"]
    assert 0 < run["cost_ns"] <= run["wall_ns"]


@pytest.mark.parametrize("calls, is_doubtful", [(100_000, True), (8_000_000, False)])
def test_a_cost_that_rests_on_few_calls_is_marked(ptick, program, calls, is_doubtful):
    ptick.run(program(LOOP, f"-DCALLS={calls}"), hooks="leaf")
    assert ("may be off severalfold" in " ".join(ptick("report").stdout.split())) == is_doubtful


def test_the_floor_is_what_the_programs_own_empty_calls_measure(ptick, program):
    def excess_ns():
        report = ptick.run(program(LOOP, "-DCALLS=300000"), hooks="leaf")
        clock = report["processes"][0]["clock"]
        return clock["floor_ns"] - 1.25 * report.probe("leaf")["mean_ns"] - clock["resolution_ns"]

    assert any(excess_ns() <= 0 for _ in range(5))


def test_a_bucket_goes_on_counting_beyond_sixteen_bits(ptick, program):
    leaf = ptick.run(program(LOOP, "-DCALLS=8000000"), hooks="leaf").probe("leaf")
    counts = [count for _, _, count in leaf["histogram"]]
    assert sum(counts) == leaf["timed"] == 8_000_000 and max(counts) > 1 << 16


PAST_EVENTS = r"""
#include <pthread.h>
#include <stdlib.h>
#include <ptick/ptick.h>
static long least;
static void *tell(void *count) {
    for (long i = 0; i < (long)count; i++)
        ptick_pause_event("past", "any", "any", (uint64_t)(least + i * 7 % 50 * least / 10));
    return NULL;
}
int main(int argc, char **argv) {
    least = atol(argv[1]);
    for (long count = 50; count <= 1000; count += 50) {
        pthread_t thread;
        pthread_create(&thread, NULL, tell, (void *)count);
        pthread_join(thread, NULL);
    }
}"""


@pytest.mark.parametrize("least", [10, 1000, 100_000])
def test_ended_threads_keep_their_extremes_and_their_spread(ptick, program, least):
    """Short durations are known by their buckets alone, and the longest are never listed."""
    past = ptick.run(program(PAST_EVENTS), least, hooks="none").probe("past")
    durations = [least + step * least // 10 for step in range(50)]
    a_tick = max(1, ptick.report()["processes"][0]["clock"]["resolution_ns"])
    assert past["timed"] == 10_500
    for field, right in [("min_ns", least), ("max_ns", durations[-1]),
                         ("stddev_ns", statistics.pstdev(durations))]:
        assert past[field] == pytest.approx(right, rel=0.01, abs=a_tick), field
