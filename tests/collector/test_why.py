"""--why on tests/programs/stalls.c, whose causes are known. A loaded machine only makes calls wait
for a CPU, and the collector miss a few."""
import os
import re
import signal
import time

import pytest

from collecting import state, until
from explaining import (STATES, adds_up, functions, need_perf, need_stacks, open_calls, time_in,
                        user_lab)
from harness import need

MS = 1e6
SPAN = "span=entry(accepted)..entry(answered)"
ALL_CALLS = ["--deadline", "request=1us"]


@pytest.fixture
def stalls(program):
    return program("stalls.c")


def requests(report):
    need_stacks(report)
    return report.probe("request")["deadline"]["calls"]


def cpu_times(report):
    return [int(line.split()[1]) for line in report.result.stdout.splitlines()]


def most(flags, share=0.9):
    flags = list(flags)
    return len(flags) > 0 and sum(map(bool, flags)) >= share * len(flags)


def test_calls_of_5_ms_add_up_and_are_never_blamed_for_what_came_between(ptick, stalls):
    need_perf(ptick)
    report = ptick.run(stalls, 60, 5, "compute", "doze", hooks="request",
                       options=["--why", *ALL_CALLS])
    calls = requests(report)
    assert len(calls) == 60 and most(map(adds_up, calls), 0.95) and report["warnings"] == []
    whys = [(call["why"], cpu) for call, cpu in zip(calls, cpu_times(report)) if call["why"]]
    assert most(why["running_ns"] > cpu - MS / 2 for why, cpu in whys)
    # A hypervisor's share is running time to the kernel's records, and not to its CPU clock.
    assert most((why["running_ns"] < cpu + MS / 2 for why, cpu in whys), 0.5)
    assert most((time_in(call, "compute", "running") > 0 for call in calls[0::2]), 0.7)
    assert most((time_in(call, "doze", "blocked", "clock_nanosleep") > 4 * MS
                 for call in calls[1::2]), 0.7)
    assert not any(time_in(call, "between", state) for call in calls
                   for state in ("running", "blocked"))
    assert not any(call["why"]["blocked_ns"] for call in calls[0::2] if call["why"])


def test_functions_regions_spans_misses_and_windows_are_explained(ptick, stalls):
    need_perf(ptick)
    report = ptick.run(stalls, 1, 40, "both", hooks="request",
                       options=["--why", "--span", SPAN, "--deadline", "serving=1ms"])
    need_stacks(report)
    window = ptick.report("--last", "1h")
    for call in (*(report.probe(name)["slowest"][0] for name in ("request", "serving", "span")),
                 report.probe("serving")["deadline"]["calls"][0],
                 window.probe("request")["slowest"][0]):
        why = call["why"]
        assert adds_up(call) and why["source"] == "perf"
        assert why["running_ns"] > 35 * MS and why["blocked_ns"] > 35 * MS
        assert [stack["ns"] for stack in why["stacks"]] == sorted(
            (stack["ns"] for stack in why["stacks"]), reverse=True)
        running = next(stack for stack in why["stacks"] if stack["state"] == "running")
        assert functions(running["frames"])[:4] == ["churn", "compute", "both", "request"]
    for arguments in ([], ["--slowest"], ["--last", "1h"]):
        text = ptick("report", *arguments).stdout
        assert re.search(r"running [\d.]+ ms.* in churn < compute < both\b", text), text
        assert re.search(r"blocked [\d.]+ ms in clock_nanosleep < usleep < doze < both\b", text)
        assert "Run with --why" not in text


def test_the_tail_is_summed_over_calls_that_are_not_kept(ptick, stalls):
    need_perf(ptick)
    causes = ["doze"] * 3 + ["compute"] + ["quick"] * 500
    ptick.run(stalls, 4 * len(causes), 20, *causes, hooks="request", options=["--why"])
    assert ptick("merge", "-o", "merged.prof", "ptick.prof").returncode == 0
    report = ptick.report("merged.prof")
    need_stacks(report)
    tail = report.probe("request")["tail"]
    parts = {part["state"]: part for part in reversed(tail["parts"])}
    assert 16 <= tail["calls"] <= 100 and sum(tail[key] for key in STATES) < 1.01 * tail["total_ns"]
    assert parts["blocked"]["place"] == "clock_nanosleep < usleep < doze"
    assert parts["blocked"]["ns"] == pytest.approx(12 * 20 * MS, rel=0.25)
    assert tail["running_ns"] > 3 * 20 * MS  # and what a hypervisor took
    for arguments in ([], ["--slowest"], ["--hist", "request"]):
        assert re.search(r"The tail of \w+: \d+ calls of .*\n(.*\n)* +\d+% +blocked in clock_nano",
                         ptick("report", *arguments).stdout)
    assert ptick.report("--under", "serving").probe("request")["tail"] is None


def test_a_tail_of_short_calls_adds_up_also_in_a_row_that_the_result_chose(ptick, stalls):
    """Such a call is last seen long before its end, or never."""
    need_perf(ptick)
    causes = ["quick"] * 100 + ["doze"]
    options = ["--why", "--split", "request=ret", "--capture", "request=arg0/str"]
    for _ in range(10):  # a row has no tail if its slowest calls are like the rest
        report = ptick.run(stalls, 40 * len(causes), 1, *causes, hooks="request", options=options)
        (tail,) = [probe["tail"] for probe in report.probes("request") if probe["calls"] == 40]
        (whole,) = [probe["tail"] for probe in report["probes"] if probe["name"] == "serving"]
        if tail and whole:
            break
    for each in (tail, whole):
        assert 0.9 < sum(each[key] for key in STATES) / each["total_ns"] < 1.02


TWO_WAYS = """
    #include <unistd.h>
    #define STEP(name, next) __attribute__((noipa)) void name(void) { next; __asm__(""); }
    STEP(sleep_on_the_latch, usleep(60000))
    STEP(wait_for_the_transaction, sleep_on_the_latch())
    STEP(acquire_the_lock, wait_for_the_transaction())
    STEP(lock_a_row, acquire_the_lock())
    STEP(lock_a_table, acquire_the_lock())
    STEP(request, lock_a_row(); lock_a_row(); lock_a_row(); lock_a_table(); lock_a_table())
    int main(void) { request(); }
"""


def test_two_ways_to_one_wait_are_told_apart(ptick, program):
    need_stacks(ptick.run(program(TWO_WAYS), hooks="request", options=["--why"]))
    assert re.search(r"% in clock_nanosleep < usleep < .* < acquire_the_lock < lock_a_\w+, \d+% in "
                     r"clock_nanosleep < \.\.\. < acquire_the_lock < lock_a_",
                     ptick("report").stdout)


def test_the_time_after_a_longjmp_out_of_a_call_is_not_in_its_tail(ptick, stalls):
    need_perf(ptick)
    causes = ["compute", "escape"] + ["quick"] * 300
    report = ptick.run(stalls, 3 * len(causes), 30, *causes, hooks="request", options=["--why"])
    need_stacks(report)
    tail = report.probe("request")["tail"]
    assert tail["running_ns"] > 60 * MS and tail["blocked_ns"] < 5 * MS
    assert report.probe("request")["abandoned"] == 3


def test_an_ordinary_user_gets_system_time_and_the_place_of_page_faults():
    with user_lab() as user:
        need_perf(user.ptick)
        report = user.ptick.run(user.program("stalls.c"), 3, 0, "touch", hooks="request",
                                options=["--why"])
        why = max((call["why"] for call in report.probe("request")["slowest"]),
                  key=lambda why: why["faults"] or 0)
        assert 4096 < why["faults"] < 8300 and why["system_ns"] > why["sampled_ns"] / 2
        assert functions(why["fault_stacks"][0]["frames"])[:2] == ["touch", "request"]


@pytest.mark.parametrize("flags", [["-O0"], ["-fno-omit-frame-pointer", "-no-pie"]], ids=" ".join)
def test_a_blocked_stack_is_found_in_code_with_frame_pointers(ptick, program, flags):
    report = ptick.run(program("stalls.c", *flags), 1, 50, "await", hooks="request",
                       options=["--why", *ALL_CALLS])
    (stack, *_) = requests(report)[0]["why"]["stacks"]
    names = functions(stack["frames"])
    assert names[names.index("await"):][:4] == ["await", "request", "handle", "serve"]
    assert stack["inferred"] == ("(callers inferred)" in ptick("report").stdout)


def test_threads_are_told_apart_and_no_wait_is_interrupted(ptick, stalls):
    """The program exits with the errno of an epoll_wait that fails."""
    report = ptick.run(stalls, 4, 50, "await", "doze", hooks="request",
                       options=["--why", *ALL_CALLS], env={"STALLS_THREADS": 12})
    calls = requests(report)
    # A new thread is not seen until the collector gets a CPU.
    assert len(calls) == 48 and most(adds_up(call) for call in calls if call["ordinal"] > 1)
    for call in calls:
        assert not time_in(call, "doze" if call["ordinal"] % 2 else "await", "blocked")
    assert most(time_in(call, "await" if call["ordinal"] % 2 else "doze", "blocked") > 25 * MS
                for call in calls)


POOL = """
    #include <pthread.h>
    #include <time.h>
    #include <unistd.h>
    __attribute__((noipa)) void request(void) {
        for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
            for (volatile int i = 0; i < 1000000; i++) continue;
    }
    void *rest(void *unused) { pause(); return 0; }
    void *serve(void *unused) { request(); return 0; }
    int main(void) {
        pthread_t thread;
        for (int i = 0; i < 400; i++) pthread_create(&thread, 0, rest, 0);
        usleep(300000);
        pthread_create(&thread, 0, serve, 0);
        return pthread_join(thread, 0);
    }
"""


def test_a_pool_of_sleepers_leaves_locked_memory_to_the_thread_that_works():
    with user_lab() as user:
        need_perf(user.ptick)
        result = user.ptick.execute(need("prlimit"), "--memlock=3000000", user.ptick.path, "run",
                                    "--why", "-e", "request,pause", "--", user.program(POOL))
        if result.stderr.startswith("prlimit"):
            pytest.skip(result.stderr)
        report = user.report()
        assert time_in(report.probe("request")["slowest"][0], "request", "running") > 0
        assert report["warnings"] == []


@pytest.mark.parametrize("mode", ["--why=perf", "--why=proc"])
def test_a_stopped_process_is_not_taken_for_a_blocked_one(lab, stalls, mode):
    if mode == "--why=perf":
        need_perf(lab.ptick)
    run = lab.start(lab.ptick.path, "run", mode, "-e", "request", "--", "setsid", stalls, 1, 0,
                    "stop")
    call = until(lambda: [call for call in open_calls(lab) if call["age_ns"] > 200 * MS])[0]
    assert (call["state"], state(call["pid"])) == ("stopped", "T")
    os.kill(call["pid"], signal.SIGCONT)
    assert run.finish() == 0
    (call,) = lab.report().probe("request")["slowest"]
    assert call["why"]["stopped_ns"] > 150 * MS and call["why"]["blocked_ns"] == 0


@pytest.mark.parametrize("mode", ["--why=perf", "--why=proc"])
@pytest.mark.parametrize("is_crowded_out", [False, True])
def test_a_process_that_is_stopped_with_its_collector_is_not_taken_for_blocked(
        lab, stalls, mode, is_crowded_out):
    if mode == "--why=perf":
        need_perf(lab.ptick)
    run = lab.start(lab.ptick.path, "run", mode, "-e", "request", "--", stalls, 1, 0, "loop")
    pid = until(lambda: open_calls(lab))[0]["pid"]
    for each in (run.pid, pid):
        os.kill(each, signal.SIGSTOP)
        until(lambda: state(each) == "T")
    if is_crowded_out:  # woken, but still without a CPU when the collector looks
        cpu = max(os.sched_getaffinity(0))
        os.sched_setaffinity(pid, [cpu])
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        for _ in range(3):
            lab.start("taskset", "-c", cpu, "timeout", 2, "sha1sum", "/dev/zero")
    time.sleep(0.7)
    for each in (pid, run.pid):
        os.kill(each, signal.SIGCONT)
    call = open_calls(lab)[0]
    os.kill(pid, signal.SIGKILL)
    assert call["age_ns"] > 700 * MS and call["why"]["blocked_ns"] < 100 * MS


def sandboxed(ptick, program, what, *arguments):
    result = ptick.execute(program("without_syscalls.c"), what, ptick.path, "run", "-e", "request",
                           *arguments)
    if result.returncode == 77:
        pytest.skip(result.stderr)
    return result


def test_without_perf_events_it_does_what_proc_allows_and_says_so(ptick, program, stalls):
    result = sandboxed(ptick, program, "perf", "--why", *ALL_CALLS, "--", stalls, 6, 40, "compute",
                       "doze")
    assert re.search(r"did not sample running code.*seccomp.*--cap-add PERFMON", result.stderr)
    calls = requests(ptick.report())
    assert most(map(adds_up, calls), 0.6)
    assert {(call["why"]["source"], call["why"]["system_ns"]) for call in calls} == {("proc", None)}
    assert all(call["why"]["running_ns"] > 20 * MS > call["why"]["blocked_ns"]
               for call in calls[0::2])
    assert most((time_in(call, "doze", "blocked", "clock_nanosleep") > 20 * MS
                 for call in calls[1::2]), 0.6)


@pytest.mark.parametrize("what", ["memory", "fatal"])
def test_without_access_to_memory_a_wait_still_has_its_system_call(ptick, program, stalls, what):
    result = sandboxed(ptick, program, what, "--why", "--", stalls, 1, 200, "doze")
    assert result.returncode == 0 and "SystemCallFilter=perf_event_open" in result.stderr
    assert re.search(r"lacks some stacks.*ptrace_scope", result.stderr)
    assert re.search(r"blocked [\d.]+ ms in clock_nanosleep(;|$)", result.stderr, re.M)


def test_insisting_on_perf_events_fails_before_the_program_starts(ptick, program):
    result = sandboxed(ptick, program, "perf", "--why=perf", "--", "echo", "started")
    assert (result.returncode, result.stdout) == (125, "")
    assert "--why=perf: perf_event_open is forbidden here" in result.stderr


def test_a_mode_after_a_space_is_not_run_as_the_command(ptick):
    result = ptick("run", "--why", "proc", "--", "true")
    assert result.returncode == 125 and "write --why=proc" in result.stderr


@pytest.mark.parametrize("options, variables", [(["--why"], {}), ([], {"PTICK_WHY": "yes"})])
def test_a_standing_collector_explains_too(lab, stalls, options, variables):
    collector = lab.collect(*options)
    lab.ptick.execute(stalls, 1, 50, "doze", env={
        "LD_PRELOAD": lab.ptick.library, "PTICK_HOOKS": "request", **variables})
    (call,) = lab.report(lab.stop(collector)).probe("request")["slowest"]
    assert call["why"]["blocked_ns"] > 25 * MS


def test_with_no_collector_the_report_says_that_nothing_watched(ptick, stalls):
    report = ptick.preload(stalls, 1, 1, "doze", hooks="request", env={"PTICK_WHY": "yes"})
    assert [loss["code"] for loss in report["losses"]] == ["why-unwatched"]
    assert report.probe("request")["slowest"][0]["why"] is None


def test_only_unexplained_self_time_brings_the_suggestion(ptick, stalls):
    def summary(hooks):
        return ptick("run", "-e", hooks, "--", stalls, 1, 200, "doze").stderr
    assert "slowest request. Run with --why" in summary("request")
    assert "--why" not in summary("request,usleep")
