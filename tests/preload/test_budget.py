"""--budget. The hot functions here are empty, and so far beyond any budget on any machine."""
import pytest

PROGRAM = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define APART __attribute__((noipa))
static volatile unsigned kept;
/* Some CPUs forward a store at no cost, but none multiplies at none. */
static void spin(int steps) { while (steps--) kept = kept * kept * 12345 + 1; }
APART void f_hot(void) { kept++; }
APART void f_late(void) { kept += 2; }
APART void f_rare(void) { kept += 3; }
APART void f_long(void) { spin(500000); }
APART void f_middling(void) { spin(300); }
APART void named(void) { kept += 4; }
static void *phase(void *hot) {
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 20000; i++) ((void (*)(void))hot)();
        for (int i = 0; i < 10; i++) named();
        if (round % 4 == 0) f_rare();
        f_long();
    }
    return NULL;
}
int main(int argc, char **argv) {
    char before[8];
    memcpy(before, (void *)f_hot, 8);
    pthread_t other;
    if (!strcmp(argv[1], "middling"))
        for (int i = 0; i < 300000; i++) f_middling();
    else if (!strcmp(argv[1], "named"))
        phase(named);
    else if (!strcmp(argv[1], "threads"))
        pthread_create(&other, NULL, phase, f_late), phase(f_hot), pthread_join(other, NULL);
    else
        phase(f_hot), phase(f_late);
    if (!strcmp(argv[1], "fork") && !fork()) _exit(!!phase(f_hot));
    wait(NULL);
    puts(memcmp(before, (void *)f_hot, 8) ? "patch changed" : "patch kept");
}"""


def run(ptick, program, how, budget="5%", *options, way="run"):
    hooks = "f_*,named"
    if way == "preload":
        return ptick.preload(program(PROGRAM), how, hooks=hooks, env={"PTICK_BUDGET": budget})
    return ptick.run(program(PROGRAM), how, hooks=hooks, options=["--budget", budget, *options])


def step(report, name):
    return (report.probe(name)["throttled"] or {}).get("to")


@pytest.mark.parametrize("how, way", [("phases", "run"), ("phases", "preload"), ("threads", "run")])
def test_hot_short_functions_are_unhooked_and_the_others_keep_every_call(ptick, program, how, way):
    report = run(ptick, program, how, way=way)
    for name in "f_hot", "f_late":
        assert step(report, name) == "unhooked" and 0 < report.calls(name) < 4_000_000
    for name, calls in {"f_rare": 100, "f_long": 400, "named": 4000}.items():
        assert report.probe(name)["timed"] == calls and not step(report, name)
    assert report.result.stdout == "patch changed\n"
    assert "throttled" in [loss["code"] for loss in report["losses"]]
    if how == "phases":
        early, late = (report.probe(name)["throttled"]["at_ns"] for name in ("f_hot", "f_late"))
        assert 0 < early < late


def test_it_works_under_a_standing_collector(lab, program):
    collector = lab.collect()
    env = {"LD_PRELOAD": str(lab.ptick.library), "PTICK_HOOKS": "f_*", "PTICK_BUDGET": "5%"}
    assert lab.start(program(PROGRAM), "phases", env=env).finish() == 0
    report = lab.report(lab.stop(collector))
    assert (step(report, "f_hot"), step(report, "f_long")) == ("unhooked", None)


def test_a_function_is_only_sampled_if_that_is_enough_and_its_count_stays_exact(ptick, program):
    """The budget must lie between what timing and counting cost it, so one is searched for."""
    percent = 8
    for _ in range(20):
        report = run(ptick, program, "middling", f"{percent:.2f}%")
        row, given_way = report.probe("f_middling"), step(report, "f_middling")
        if given_way == "sampled" and row["untimed"] > row["timed"]:
            break
        percent = min(percent * (1.5 if given_way == "unhooked" else 0.7), 99)
    assert step(report, "f_middling") == "sampled"
    assert row["calls"] == 300_000 and row["untimed"] > row["timed"]
    assert row["estimated_total_ns"] > row["total_ns"]


def test_a_named_function_gives_way_when_nothing_else_can(ptick, program):
    report = run(ptick, program, "named")
    assert step(report, "named") == "unhooked" and report.probe("f_long")["timed"] == 200


def test_a_deadline_is_judged_on_every_call_whatever_the_budget(ptick, program):
    report = run(ptick, program, "phases", "5%", "--deadline", "f_hot=1s")
    assert report.probe("f_hot")["timed"] == 4_000_000 and not step(report, "f_hot")
    assert step(report, "f_late") == "unhooked"


def test_a_budget_that_is_not_reached_changes_nothing(ptick, program):
    report = run(ptick, program, "middling", "1000%")
    assert report.probe("f_middling")["timed"] == 300_000 and not report["losses"]


def test_a_forked_child_goes_on_without_what_its_parent_unhooked(ptick, program):
    run(ptick, program, "fork")
    report = ptick.report("--by", "process")
    assert len(report.probes("f_long")) == 2
    assert all(row["throttled"] for row in report.probes("f_hot"))
    assert report.calls("f_hot") < 4_000_000


def test_the_budget_holds_while_recording_is_paused(ptick, program):
    report = run(ptick, program, "phases", "5%", "--paused")
    assert report.result.stdout == "patch changed\n"
    assert (step(report, "f_hot"), report.calls("f_hot")) == ("unhooked", 0)
    assert not report.probes("f_long")


@pytest.mark.parametrize("value, message", [
    ("five", "is not a percentage"), ("2,5%", "is not a percentage"),
    ("0", "is not between 0.1% and 1000%"), ("0.05", "is not between 0.1% and 1000%")])
def test_a_bad_budget_is_refused(ptick, value, message):
    result = ptick("run", "--budget", value, "--", "true")
    assert result.returncode == 125 and message in result.stderr
