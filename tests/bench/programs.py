"""Whole programs: plain, under ptick, and under uftrace with the same function."""
import functools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from everything import Run, estimate_line, plain, profiled
from rig import WORKLOADS, Line, Rig, need, ptick_run, uftrace_record


def compare(rig: Rig, trial, function, uftrace_options=None) -> dict[str, float]:
    launchers = {"plain": [], "ptick": ptick_run("-e", function)}
    if shutil.which("uftrace"):
        launchers["uftrace"] = uftrace_record(*(uftrace_options or ["-F", function]))
    took = rig.interleave({name: functools.partial(trial, *launcher)
                           for name, launcher in launchers.items()})
    rig.check_calls(1000)
    return took


def slowdown(what, took) -> Line:
    ratios = [f"{name} {took[name] / took['plain']:.2f} x" for name in list(took)[1:]]
    return Line(what, f"{took['plain']:.2f} s; {', '.join(ratios)}")


def sqlite(rig: Rig):
    """the sqlite3 workload, with sqlite3_step"""
    (rig.folder / "work.sql").write_text(rig.output(sys.executable, WORKLOADS / "gen_sql.py"))

    def trial(*launcher):
        (rig.folder / "work.db").unlink(missing_ok=True)
        return rig.seconds(*launcher, need("sqlite3"), "work.db", stdin="work.sql")
    yield slowdown("sqlite3, sqlite3_step", compare(rig, trial, "sqlite3_step"))


def on_one_cpu(rig: Rig, command: list, *options) -> tuple[Run, Run]:
    """Profiled and plain at the same time. Taking turns on a CPU, both meet the same slow spells,
    which would otherwise hide a difference of a tenth."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        with ThreadPoolExecutor() as pool:
            base = pool.submit(plain, rig, command)
            return profiled(rig, command, *options), base.result()
    finally:
        os.sched_setaffinity(0, cpus)


def lua(rig: Rig):
    """the lua workload, with realloc, and the report's own estimate of its overhead"""
    def trial(*launcher):
        return rig.seconds(*launcher, need("lua5.4"), WORKLOADS / "alloc.lua")
    yield slowdown("lua, realloc", compare(rig, trial, "realloc"))
    command = [need("lua5.4"), WORKLOADS / "alloc.lua"]
    pairs = [on_one_cpu(rig, command, "-e", "realloc") for _ in range(2 * rig.rounds + 1)]
    pairs.sort(key=lambda pair: (pair[0].own_cpu_ns - pair[1].own_cpu_ns) / pair[0].estimate_ns)
    yield estimate_line(*pairs[rig.rounds])


def gcc(rig: Rig):
    """the gcc workload, with malloc"""
    rig.output(sys.executable, WORKLOADS / "gen_c.py", ".")

    def trial(*launcher):
        return rig.seconds(*launcher, need("gcc"), "-O2", "a.c", "b.c", "c.c", "main.c")
    yield slowdown("gcc, malloc", compare(rig, trial, "malloc"))


def redis(rig: Rig):
    """redis under redis-benchmark, with write"""
    def trial(*launcher):
        command = [*launcher, need("redis-server"), WORKLOADS / "redis.conf", "--appendonly", "no"]
        with subprocess.Popen(command, cwd=rig.folder, env=rig.env,
                              stderr=subprocess.DEVNULL) as server:
            rig.await_redis(server)
            try:
                return rig.seconds("redis-benchmark", "-s", "r.sock", "-t", "set", "-n", 100_000,
                                   "-c", 10, "-q")
            finally:
                rig.output("redis-cli", "-s", "r.sock", "shutdown", "nosave")
    yield slowdown("redis, write", compare(rig, trial, "write"))


ROWS = [sqlite, lua, gcc, redis]
