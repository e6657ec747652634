"""Begins and ends are paired rightly, whatever the stack, a signal or a fork does in between."""
import platform

import pytest

from harness import ROOT, need

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are x86-64")

PYTHON = "/usr/bin/python3"


def numbers(report):
    return [int(word) for word in report.result.stdout.split()]


def assert_total_between(probe, inside, around):
    """The program's own clock readings, just inside and just outside the calls, bound the total."""
    assert probe["timed"] == probe["calls"]
    assert 0.99 * inside <= probe["total_ns"] <= 1.01 * around
    assert probe["self_ns"] <= probe["total_ns"]


@pytest.mark.parametrize("order", ["up", "down"])
@pytest.mark.parametrize("switch", ["ucontext", "threads", "assembly"])
def test_calls_in_coroutines_are_timed(ptick, program, switch, order):
    report = ptick.run(program("coroutines.c"), switch, order, 5, 40, hooks="wait_for,request")
    assert report.calls("wait_for") == report.calls("request") == 400
    assert_total_between(report.probe("wait_for"), *numbers(report))
    assert report.probe("request")["total_ns"] >= report.probe("wait_for")["total_ns"]
    assert not report["warnings"]


def test_a_new_coroutine_is_not_called_by_a_waiting_one(ptick, program):
    report = ptick.run(program("coroutines.c"), "ucontext", "down", 10, 1, hooks="wait_for,request")
    assert_total_between(report.probe("wait_for"), *numbers(report))


@pytest.mark.parametrize("order", ["up", "down"])
def test_ten_thousand_coroutines_can_wait_at_once(ptick, program, order):
    report = ptick.run(program("coroutines.c"), "assembly", order, 10000, 2,
                       hooks="wait_for,request")
    assert report.calls("wait_for") == 40000
    assert_total_between(report.probe("wait_for"), *numbers(report))


def test_too_many_waiting_coroutines_are_counted_and_reported(ptick, program):
    report = ptick.run(program("coroutines.c"), "assembly", "up", 40000, 1,
                       hooks="wait_for,request")
    assert report.calls("wait_for") == 80000
    assert report.probe("wait_for")["abandoned"] > 0
    assert any("suspended at once" in warning for warning in report["warnings"])


GREENLETS = """
import ctypes, sys, time
from greenlet import getcurrent, greenlet
hub, inside, around = getcurrent(), [], []
def timed(spans, function, *arguments):
    start = time.monotonic_ns()
    function(*arguments)
    spans.append(time.monotonic_ns() - start)
pause = ctypes.PYFUNCTYPE(None)(lambda: timed(inside, hub.switch))
visit = ctypes.PyDLL(sys.argv[1]).visit
tasks = [greenlet(lambda: [timed(around, visit, pause) for _ in range(30)]) for _ in range(4)]
for _ in range(31):
    for task in tasks:
        task.switch()
    time.sleep(0.0005)
print(sum(inside), sum(around))
"""


def test_calls_in_greenlets_are_timed(ptick, program):
    if ptick.execute(need(PYTHON), "-c", "import greenlet").returncode:
        pytest.skip("greenlet is not installed")
    library = program("int visit(void (*f)(void)) { f(); return 1; }", "-shared", "-fPIC",
                      name="libvisit.so")
    report = ptick.run(PYTHON, "-c", GREENLETS, library, hooks="libvisit:visit")
    assert report.calls("visit") == 120
    assert_total_between(report.probe("visit"), *numbers(report))


def test_a_million_abandoned_calls_leave_no_growth(ptick, program):
    report = ptick.run(program("churn.c"), "jumps", 1000000, hooks="leave")
    assert report.probe("leave")["abandoned"] == report.calls("leave") == 1000000
    assert numbers(report)[0] < 128


def test_ten_thousand_threads_leave_no_growth(ptick, program):
    report = ptick.run(program("churn.c"), "threads", 10000, hooks="work")
    assert report.probe("work")["timed"] == report.calls("work") == 10000
    assert numbers(report)[0] < 128


@pytest.mark.parametrize("options", [[], ["--count-only"], ["--clock", "monotonic"]], ids=str)
def test_the_stack_unwinds_from_every_instruction(ptick, program, options):
    report = ptick.run(program("step_and_unwind.c", "-Wl,-z,now"),
                       hooks="begins_with_*,getppid@MAIN", options=options)
    steps, generated, lost = numbers(report)
    assert steps > 200 and generated > 10 and lost == 0, report.result.stderr
    names = ["begins_with_push", "begins_with_call", "begins_with_jump", "getppid"]
    assert [report.calls(name) for name in names] == [2006] * 4


@pytest.fixture(params=["auto", "monotonic"], ids=["trampolines", "C"])
def interrupted(request, ptick, program):
    def run(deed):
        report = ptick.run(program("interrupt_each_step.c", "-Wl,-z,now"), deed,
                           hooks="work,in_handler,afterwards", options=["--clock", request.param])
        return report, *numbers(report)
    return run


def test_a_handler_may_make_calls_at_any_instruction(interrupted):
    report, begun, _, handled, _, later = interrupted("call")
    assert handled > 50
    timed = [report.probe(name)["timed"] for name in ("work", "in_handler", "afterwards")]
    assert timed == [begun, handled, later]


def test_a_handler_may_jump_away_at_any_instruction(interrupted):
    report, begun, finished, _, _, later = interrupted("jump")
    work = report.probe("work")
    assert begun - finished > 50
    assert finished <= work["timed"] <= work["calls"] <= begun
    assert report.probe("afterwards")["timed"] == report.calls("afterwards") == later


def test_a_histogram_can_be_used_at_any_instruction_of_a_reset(ptick, program):
    app = program("step_through_reset.c", "-Wl,-z,now", "-D_GNU_SOURCE=", f"-I{ROOT}",
                  "-include", ROOT / "core/arena/layout.h")  # a new layout then rebuilds it
    report = ptick.run(app, hooks="work")
    whole, broken = numbers(report)
    assert whole > 100 and broken == 0 and report.calls("work") == 1001


def test_a_handler_that_passes_for_a_jump_changes_no_argument(ptick, program):
    """On a signal stack that the kernel hides, above the call, it takes over the recorder."""
    report = ptick.run(program("hidden_signal_stack.c", "-Wl,-z,now"), hooks="work")
    steps, wrong = numbers(report)
    assert steps > 100 and wrong == 0


@pytest.mark.parametrize("options", [[], ["-g", "-m", "cpu"], ["--sample", "8"]], ids=str)
def test_a_handler_may_jump_away_while_the_tree_grows(ptick, program, options):
    report = ptick.run(program("jump_at_random.c"), hooks="MAIN:/^f[0-9]+$/", options=options)
    counts = numbers(report)
    for number, (tried, reached) in enumerate(zip(counts[::2], counts[1::2])):
        assert reached <= report.calls(f"f{number}") <= tried


@pytest.mark.parametrize("deed", ["fork", "_Fork"])
def test_a_handler_may_fork_at_any_instruction(ptick, interrupted, deed):
    report, begun, _, _, children, later = interrupted(deed)
    assert children > 50
    assert report.calls("afterwards") == later + 3 * children
    pids = {process["pid"] for process in report["processes"]}
    (parent,) = [process["pid"] for process in report["processes"] if process["ppid"] not in pids]
    by_process = ptick.report("--by", "process", "ptick.prof")
    for name, calls in ("work", begun), ("afterwards", later):
        probe = by_process.probe(name, pid=parent)
        assert probe["timed"] == probe["calls"] == calls


CLONES = """#define _GNU_SOURCE
#include <sched.h>
#include <sys/wait.h>
__attribute__((noipa)) long inner(long x) { return x * 12345 + 1; }
__attribute__((noipa)) long outer(long x) { return inner(x) + inner(x); }
static int task(void *unused) { for (int i = 0; i < 200000; i++) outer(i); return 0; }
static char stack[1 << 20];
int main(void) {
    int status = clone(task, stack + sizeof stack, SIGCHLD | FLAGS, 0) < 0 || task(0);
    return status || wait(&status) < 0 || status;
}"""


@pytest.mark.parametrize("flags, timed", [("0", 800000), ("CLONE_VM|CLONE_VFORK", 800000),
                                          ("CLONE_VM", 0)])
def test_calls_in_a_task_made_by_clone_are_counted(ptick, program, flags, timed):
    report = ptick.run(program(CLONES, f"-DFLAGS={flags}"), hooks="inner,outer")
    assert (report.calls("inner"), report.probe("inner")["timed"]) == (800000, timed)
    assert any("clone" in warning for warning in report["warnings"]) == (not timed)


@pytest.mark.parametrize("way", ["run", "preload"])
def test_forking_among_busy_threads(ptick, program, way):
    plugin = program("long plugged(long x) { return x * 77 + 5; }", "-shared", "-fPIC",
                     name="libplugged.so")
    report = getattr(ptick, way)(program("fork_among_threads.c"), plugin, 100, hooks="work,plugged")
    assert report.probe("work")["timed"] == numbers(report)[0] + 1000
    assert len(report["processes"]) == 101
