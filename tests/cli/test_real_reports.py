"""Reports on real runs, and on the profile that the first release made of one."""
import re
import shutil

from harness import TESTS

SOURCE = (TESTS / "programs/one_slow_call.c").read_text().splitlines()
CALL_LINE = 1 + next(i for i, line in enumerate(SOURCE) if "the call site" in line)
FIXTURE = TESTS / "fixtures/version-1.prof"


def test_the_slow_call_is_explained_even_once_the_program_is_gone(ptick, program):
    app = shutil.copy(program("one_slow_call.c"), ptick.folder / "app")
    ptick.run(app, hooks="lookup,usleep,lokup", options=["-g"])
    app.unlink()
    report = ptick.report()
    (call,) = [call for call in report.probe("lookup")["slowest"] if call["children"]]
    assert (call["args"][0], call["enclosing"]) == (hex(777777), ["serve"])
    assert [frame["function"] for frame in call["stack"][:2]] == ["serve", "main"]
    assert call["site"]["file"].endswith("one_slow_call.c") and call["site"]["line"] == CALL_LINE
    assert report.probe("serve")["slowest"][0]["site"]["function"] == "serve"
    assert report.hook("lokup")["detail"] == "did you mean lookup?"
    shown = ptick("report", "--hist", "lookup", "--slowest").stdout
    assert re.search(r"usleep \d+% in 1 call\n +args +777777,", shown)
    assert f"serve (one_slow_call.c:{CALL_LINE})" in shown
    callers = ptick.report("--by", "caller").probes("lookup")
    assert {probe["caller"]: probe["calls"] for probe in callers} == {"serve": 10**6, "main": 1}
    assert ptick.report("--under", "serve").calls("lookup") == 10**6


def test_the_bare_preload_prints_the_summary(ptick, program):
    summary = ptick.preload(program("one_slow_call.c"), hooks="lookup,lokup").result.stderr
    assert re.search(r"\nlookup +1,000,001 ", summary)
    assert re.search(r"lokup +not found: did you mean lookup\?", summary)


def test_version_1_profiles_still_open(ptick):
    """Never make this file anew: it stands for the profiles that users have kept."""
    report = ptick.report(FIXTURE)
    assert not report["warnings"]
    assert sorted(process["exit_code"] for process in report["processes"]) == [0, 3]
    assert [report.hook(name)["status"] for name in ("lookup", "lokup", "fsync", "_start")] == [
        "measured", "not-found", "never-called", "refused"]
    lookup = report.probe("lookup", via="entry", object="one_slow_call")
    assert [lookup[key] for key in ("calls", "total_cycles", "p99_ns", "max_ns")] == [
        1000001, 580293532, 20.038, 202372412.365]
    call = lookup["slowest"][0]
    assert (call["args"][0], call["children"][0]["name"]) == (hex(777777), "usleep")
    assert [(frame["function"], frame["line"]) for frame in call["stack"][:2]] == [
        ("serve", 23), ("main", 38)]
    assert report.probe("save")["measures"]["alloc_bytes"]["total"] == 4096
    assert report.calls("write", split="file") == 5
    assert report.calls("file", kind="span") == 1
    assert report.probe("keys")["value"] == 10**6
    assert report.probe("never begun")["unmatched"] == 1
    assert report.calls("collect", action="minor", cause="full") == 1
    assert len(ptick("report", "--format", "ranges", FIXTURE).stdout.splitlines()) == 10


def test_version_1_profiles_with_a_timeline_causes_and_locks_still_open(ptick):
    """Never make this one anew either."""
    fixture = TESTS / "fixtures/version-1-explained.prof"
    report = ptick.report("--timeline", fixture)
    request = report.probe("request")
    assert not report["warnings"]
    assert (request["total_cycles"], request["max_ns"]) == (557582658, 34097496.789)
    assert [point["calls"] for point in request["timeline"]] == [0, 2, 1, 2, 1, 2, 1, 0]
    assert ptick.report("--from", "0.2s", fixture).calls("request") == 4
    assert [(call["captures"]["arg0"], call["why"]["stacks"][0]["syscall"])
            for call in request["deadline"]["calls"]] == 3 * [
        ("compute", None), ("doze", "clock_nanosleep"), ("await", "epoll_wait")]
    (lock,) = report["locks"]
    assert (lock["name"], lock["wait_ns"]) == ("queue_lock", 19939762.507)
    assert (lock["waiters"][0]["function"], lock["holders"][0]["function"]) == ("take", "main")


def test_under_counts_exactly_in_mutual_recursion_and_owns_up_to_its_totals(ptick, program):
    whole = ptick.run(program("tangle.c"), hooks="MAIN:f?", options=["-m", "cpu"])
    assert whole["warnings"] == []
    for outer, line in enumerate(whole.result.stdout.splitlines()):
        under = ptick.report("--under", f"f{outer}")
        assert [under.calls(f"f{inner}") for inner in range(4)] == list(map(int, line.split()))
        assert sorted(warning.split(": its total is too low")[0] for warning in under["warnings"]
                      ) == [f"f{inner}" for inner in range(4) if inner != outer]
    assert re.search(r"\nf0 +cpu_ns +recursive ", ptick("report", "--under", "f0").stdout)


def test_under_does_not_warn_of_recursion_that_is_wholly_below(ptick, program):
    ptick.run(program("tangle.c"), hooks="MAIN:f?,main")
    assert ptick.report("--under", "main")["warnings"] == []


def test_a_sampled_measure_is_extrapolated_and_marked(ptick, program):
    app = program("""
        #include <stdlib.h>
        void *volatile kept;
        __attribute__((noipa)) void work(void) { free(kept); kept = malloc(1024); }
        int main(void) { for (int i = 0; i < 102400; i++) work(); }""")
    work = ptick.run(app, hooks="work", options=["-m", "alloc", "--sample", "100"]).probe("work")
    allocated = work["measures"]["alloc_bytes"]
    assert allocated["total"] == 1024 * work["timed"] < 10 << 20
    assert allocated["estimated_total"] == 100 << 20
    assert re.search(r"alloc_bytes +~100 MiB ", ptick("report").stdout)


def test_wall_time_runs_on_through_an_exec(ptick):
    report = ptick.run("sh", "-c", "exec true")
    _, second = sorted(report["processes"], key=lambda process: process["at_ns"])
    assert report["run"]["wall_ns"] == second["at_ns"] + second["wall_ns"]


def test_cpu_time_is_never_more_than_the_calls_lasted(ptick, program):
    app = program("""
        #include <unistd.h>
        volatile int kept;
        __attribute__((noipa)) void quick(void) { kept++; }
        int main(void) { usleep(20000); for (int i = 0; i < 20; i++) quick(); }""")
    report = ptick.run(app, hooks="quick,usleep", options=["-m", "cpu"])
    quick = report.probe("quick")
    assert 0 < quick["measures"]["cpu_ns"]["total"] <= 1.1 * quick["total_ns"]
    assert "^" not in ptick("report").stdout
