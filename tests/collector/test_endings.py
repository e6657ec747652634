"""Nothing is lost, however a process ends and whatever becomes of its collector."""
import os
import signal

import pytest

from collecting import COUNTED, as_root, calls, state, until
from harness import need

ENDINGS = [
    (["exit=3"], "exit", 3, None),
    (["_exit=4"], "exit", 4, None),
    (["crash"], "killed", None, signal.SIGABRT),
    (["raise=9"], "killed", None, signal.SIGKILL),
    (["close", "call=0", "raise=9"], "killed", None, signal.SIGKILL),
    (["close"], "exit", 0, None),
]


@pytest.mark.parametrize("words, end, code, number", ENDINGS)
def test_every_finished_call_survives(lab, words, end, code, number):
    result = lab.run("call=1000", *words)
    report = lab.report()
    (process,) = report["processes"]
    assert result.returncode == (128 + number if number else code)
    assert (process["end"], process["exit_code"], process["signal"]) == (end, code, number)
    assert (report.probe(COUNTED)["timed"], report["warnings"]) == (1000, [])


def test_the_call_that_was_open_shows(lab):
    lab.run("raise=9", options=["-e", "raise"])
    assert lab.report().probe("raise")["open"] == 1


def test_each_image_of_an_exec_chain_counts_once(lab):
    lab.run("call=1", "exec", lab.errand, "call=10", "exec", lab.errand, "call=100", "exit=2")
    report = lab.report()
    assert [p["end"] for p in report["processes"]] == ["exec", "exec", "exit"]
    assert (calls(report), report["warnings"]) == (111, [])


@as_root
@pytest.mark.parametrize("step", ["setuid=65534", "chroot"])
@pytest.mark.parametrize("rest", [
    ["call=10"], ["call=10", "raise=9"], ["fork=1", "call=10", "raise=9"],
    ["fork", "fork", "nap=50", "call=10"],
])
def test_processes_cut_off_from_the_socket_still_count(lab, step, rest):
    lab.run("call=1", step, *rest)
    report = lab.report()
    assert calls(report) == 11
    assert len(report["processes"]) == 1 + sum(word.startswith("fork") for word in rest)
    assert "running" not in [p["end"] for p in report["processes"]]


@as_root
def test_processes_in_a_pid_namespace_count(lab):
    if lab.ptick.execute("unshare", "--pid", "--fork", "true").returncode:
        pytest.skip("pid namespaces are not allowed here")
    report = lab.ptick.run("unshare", "--pid", "--fork", lab.errand, "call=1", "fork=1", "call=10",
                           "setuid=65534", "fork=1", "call=100", "raise=9", hooks=COUNTED)
    assert calls(report) == 111
    assert "running" not in [p["end"] for p in report["processes"]]


def test_two_thousand_short_processes(lab):
    lab.run("brood=2000")
    report = lab.report()
    assert (calls(report), report["warnings"]) == (2000, [])
    assert len(report["processes"]) == 2001


@pytest.mark.parametrize("is_preempted", [False, True])
def test_more_live_processes_than_the_collector_has_descriptors(lab, is_preempted):
    script = f"for i in $(seq 80); do {lab.errand} call=1 nap=500 raise=9 & done 2>&-; wait"
    # Holds each process between its connection and its first word, as a busy machine may.
    holder = [need("strace"), "-fo/dev/null", "--seccomp-bpf", "-esendmsg",
              "-einject=sendmsg:delay_enter=200ms:when=1"] if is_preempted else []
    lab.ptick.execute("prlimit", "--nofile=64", lab.ptick.path, "run", "-qe", COUNTED,
                      *holder, "sh", "-c", script)
    report = lab.report()
    assert (calls(report), report["warnings"]) == (80, [])


@pytest.mark.parametrize("offset", [0, 64, 256, 1024, 4096])
def test_a_scribbled_arena_costs_only_its_process(lab, offset):
    lab.run("call=5", "fork=1", "call=3", f"scribble={offset}")
    report = lab.report("--by", "process")
    assert sorted(p["end"] for p in report["processes"]) == ["exit", "killed"]
    (parent,) = [p["pid"] for p in report["processes"] if p["end"] == "exit"]
    assert report.calls(COUNTED, pid=parent) == 5
    assert any("wrote over its arena" in warning for warning in report["warnings"])


def test_a_stopped_collector_delays_once_and_counts_nothing_twice(lab):
    collector = lab.collect()
    collector.send_signal(signal.SIGSTOP)
    until(lambda: state(collector.pid) == "T")
    stalled = lab.socket.with_name("collector.sock.stalled")
    for _ in range(3):
        assert lab.preloaded("call=5").finish() == 0 and stalled.exists()
    files = list(lab.folder.glob("ptick.*.prof"))
    assert calls(lab.report(*files)) == 15
    collector.send_signal(signal.SIGCONT)
    until(lambda: not stalled.exists())
    assert lab.preloaded("call=1").finish() == 0
    assert calls(lab.report(lab.stop(collector), *files)) == 16


def test_a_killed_run_leaves_the_program_whole_and_its_numbers_in_a_file(lab):
    run = lab.start_run("serve")
    pid = run.ask()
    run.ask(5)
    run.kill()
    run.wait()
    assert run.ask(5) == pid
    run.stdin.close()
    until(lambda: state(pid) in "Z-")
    assert calls(lab.report(*lab.folder.glob("*.prof"))) == 10


def test_a_run_that_is_killed_with_its_program_leaves_a_recent_profile(lab):
    lab.run("call=1")
    run = lab.start_run("serve")
    run.ask()
    run.ask(5)
    until(lambda: (lab.folder / "ptick.prof.old").exists() and calls(lab.report()) == 5)
    os.killpg(run.pid, signal.SIGKILL)
    (warning,) = lab.report()["warnings"]
    assert "later calls are missing" in warning and calls(lab.report("ptick.prof.old")) == 1


def test_a_run_does_not_save_a_large_profile_in_its_first_seconds(lab, program):
    app = program(r"""
        #include <stdio.h>
        #include <unistd.h>
        #include <ptick/ptick.h>
        int main(void) {
            char outer[16], inner[16];
            for (int i = 0; i < 60000; i++) {
                sprintf(outer, "outer %d", i / 250);
                sprintf(inner, "inner %d", i % 250);
                ptick_begin(outer), ptick_begin(inner), ptick_end(inner), ptick_end(outer);
            }
            if (!access("ptick.prof", F_OK))
                return 77;
            usleep(3500000);
            return !access("ptick.prof", F_OK);
        }""")
    result = lab.ptick("run", "-e", "none", "--memory-limit", "2G", "--", app)
    if result.returncode == 77:
        pytest.skip("the machine is so busy that a save came before the paths")
    assert result.returncode == 0 and lab.report().calls("inner 249") == 240


def test_the_last_save_replaces_those_on_the_way_and_keeps_the_previous_run(lab):
    lab.run("call=1")
    run = lab.start_run("call=5", "serve", "call=10")
    until((lab.folder / "ptick.prof.old").exists)
    assert run.finish() == 0
    assert (calls(lab.report()), lab.report()["warnings"]) == (15, [])
    assert calls(lab.report("ptick.prof.old")) == 1
    assert sorted(os.listdir(lab.folder)) == ["ptick.prof", "ptick.prof.old"]


def stopped_run(lab, *argv):
    """Let a command run while its ptick run is stopped. Returns its output and the report."""
    run = lab.start(lab.ptick.path, "run", "-qe", COUNTED, "--",
                    "sh", "-c", 'echo; read go; "$@"; echo', "-", *argv)
    run.stdout.readline()
    run.send_signal(signal.SIGSTOP)
    until(lambda: state(run.pid) == "T")
    print(file=run.stdin, flush=True)
    output = run.stdout.readline().strip()
    run.send_signal(signal.SIGCONT)
    assert run.finish() == 0 and os.listdir(lab.folder) == ["ptick.prof"]
    return output, lab.report()


def test_forks_beyond_a_stopped_collectors_queue_count_even_if_killed(lab):
    _, report = stopped_run(lab, lab.errand, "brood=150")
    assert (calls(report), report["warnings"]) == (150, [])


def test_programs_beyond_a_stopped_collectors_queue_count_or_are_missed_aloud(lab):
    script = 'for i in $(seq 70); do "$0" call=1; done; "$0" call=100'
    _, report = stopped_run(lab, "sh", "-c", script, lab.errand)
    assert (calls(report), report["warnings"]) == (170, [])
    (lab.folder / "ptick.prof").unlink()
    _, report = stopped_run(lab, "sh", "-c", f"{script} raise=9", lab.errand)
    (warning,) = report["warnings"]
    assert calls(report) == 70 and "the numbers of errand are missing" in warning


PASSER = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    for (int i = 0; i < 200; i++, wait(0))
        if (!fork())
            getpgrp(), raise(SIGKILL);
    int pair[2];
    struct { struct cmsghdr header; int passed; } control = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){"x", 1}, .msg_iovlen = 1,
                             .msg_control = &control, .msg_controllen = sizeof control};
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    return printf(sendmsg(pair[0], &message, 0) == 1 ? "passed" : "%m") < 0;
}
"""


@as_root
def test_a_stopped_collector_leaves_the_program_room_to_pass_descriptors(lab, program):
    # These capabilities lift the kernel's limit on a user's descriptors in flight.
    powerless = ["--bounding-set=-sys_resource,-sys_admin", "--inh-caps=-all"]
    output, report = stopped_run(lab, need("setpriv"), *powerless, program(PASSER))
    assert (output, calls(report)) == ("passed", 200)


def test_a_process_that_finds_the_queue_full_summarises_itself_once(lab):
    collector = lab.collect()
    collector.send_signal(signal.SIGSTOP)
    until(lambda: state(collector.pid) == "T")
    assert lab.preloaded("brood=70").finish() == 0
    report = lab.ptick.preload(lab.errand, "call=7", hooks=COUNTED)
    assert (calls(report), len(report["processes"]), report["warnings"]) == (7, 1, [])
    assert "1 process" in report.result.stderr and "missing" not in report.result.stderr
