"""Whole programs with every function hooked: CPU time a call, memory, and the report's estimate.

Noise only ever adds to CPU time, so each figure is from the cheapest of its runs.
"""
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Iterator, NamedTuple

from rig import WORKLOADS, Failed, Line, Rig, need, ptick_run, uftrace_record

SQL_LINES = 40_000
CXX_SOURCE = """#include <iostream>
#include <map>
int main() { std::map<int, int> m; m[1] = 2; std::cout << m.size(); }
"""


class Run(NamedTuple):
    cpu_ns: float  # of all processes: the collector or uftrace's writer too
    own_cpu_ns: float = 0  # of the program alone
    own_mib: float = 0
    calls: int = 0
    estimate_ns: float = 0


def cpu_ns_of(rig: Rig, *argv) -> tuple[float, str]:
    """The CPU time of a command and all that it starts, and what it printed."""
    words = [str(word) for word in argv]
    with tempfile.TemporaryFile("w+", errors="replace", dir=rig.folder) as output:
        process = subprocess.Popen(words, cwd=rig.folder, env=rig.env, stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise Failed(f"{' '.join(words)} failed")
        output.seek(0)
        return (usage.ru_utime + usage.ru_stime) * 1e9, output.read()


def plain(rig: Rig, command: list, *launcher) -> Run:
    cpu_ns, printed = cpu_ns_of(rig, *launcher, "./spawn", 1, *command)
    _, own_cpu_ns, own_kib = map(float, printed.split())
    return Run(cpu_ns, own_cpu_ns, own_kib / 1024)


def profiled(rig: Rig, command: list, *options) -> Run:
    usage = plain(rig, command, *ptick_run(*options))
    run = rig.report("ptick.prof", "--top", 1)["run"]
    return usage._replace(calls=run["timed_calls"] + run["counted_calls"],
                          estimate_ns=run["cost_ns"] + run["setup_ns"])


def under_uftrace(rig: Rig, command: list, pattern: str) -> Run:
    cpu_ns, _ = cpu_ns_of(rig, *uftrace_record("--no-libcall", "-P", pattern), *command)
    shutil.rmtree(rig.folder / "uftrace.data")
    return Run(cpu_ns)


def estimate_line(run: Run, base: Run) -> Line:
    measured = run.own_cpu_ns - base.own_cpu_ns
    return Line("  the report's estimate of its cost",
                f"{run.estimate_ns / 1e6:,.0f} ms of {measured / 1e6:,.0f} ms", "within 25%",
                abs(run.estimate_ns - measured) <= 0.25 * measured)


def compare(rig: Rig, what: str, command: list, hooks: str, uftrace_pattern: str,
            times_cheaper: int) -> Iterator[Line]:
    trials = {"plain": lambda: plain(rig, command),
              "timed": lambda: profiled(rig, command, "-e", hooks),
              "counted": lambda: profiled(rig, command, "-e", hooks, "--count-only"),
              "sampled": lambda: profiled(rig, command, "-e", hooks, "--sample", 64)}
    if shutil.which("uftrace"):
        trials["uftrace"] = lambda: under_uftrace(rig, command, uftrace_pattern)
    runs = rig.interleave(trials, pick=min)
    base, timed = runs["plain"], runs["timed"]
    if timed.calls < 10_000_000:
        raise Failed(f"only {timed.calls:,} calls were seen")
    ns = {name: (run.cpu_ns - base.cpu_ns) / timed.calls for name, run in runs.items()}
    own_ns = (timed.own_cpu_ns - base.own_cpu_ns) / timed.calls
    yield Line(f"{what}, {timed.calls / 1e6:.0f} million calls",
               f"{ns['timed']:+.0f} ns; {own_ns:+.0f} in the program")
    more_mib = timed.own_mib - base.own_mib
    yield Line("  the program's memory", f"{more_mib:+.0f} MiB", "<= 200 MB", more_mib <= 190)
    yield estimate_line(timed, base)
    yield Line("  --sample 64 against --count-only",
               f"{ns['sampled']:+.0f} ns against {ns['counted']:+.0f} ns", "<= 10 ns more",
               ns["sampled"] <= ns["counted"] + 10)
    need("uftrace")
    ratio = ns["uftrace"] / ns["timed"]
    yield Line("  uftrace -P", f"{ns['uftrace']:+.0f} ns, {ratio:.1f} x ptick",
               f">= {times_cheaper} x", ratio >= times_cheaper)


def sqlite_command(rig: Rig) -> list:
    lines = rig.output(sys.executable, WORKLOADS / "gen_sql.py").splitlines(keepends=True)
    (rig.folder / "whole.sql").write_text("".join(lines[:SQL_LINES]))
    return [need("sqlite3"), ":memory:", ".read whole.sql"]


def all_sqlite(rig: Rig):
    """sqlite3 with libsqlite3*:*, beside uftrace -P"""
    yield from compare(rig, "sqlite3", sqlite_command(rig), "libsqlite3*:*", ".@libsqlite3", 6)


def all_cc1plus(rig: Rig):
    """gcc's cc1plus with MAIN:*, beside uftrace -P"""
    (rig.folder / "whole.cpp").write_text(CXX_SOURCE)
    rig.output(need("g++"), "-E", "whole.cpp", "-o", "whole.ii")
    command = [rig.output("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O2",
               "-fpreprocessed", "whole.ii", "-o", "whole.s"]
    yield from compare(rig, "cc1plus", command, "MAIN:*", ".", 3)


ROWS = [all_sqlite, all_cc1plus]
