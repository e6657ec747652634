"""What a process pays once: start and exit, memory, and its report."""
import functools

from rig import PRELOAD, PTICK, Failed, Line, Rig, need, ptick_run

HANDFUL = "PTICK_HOOKS=malloc,read,write,fsync,main"


def wall_ms(rig: Rig, times, *command) -> float:
    return float(rig.output("./spawn", times, *command).split()[0]) / 1e6


def spawned_ms(rig: Rig, times, command, *variables) -> tuple[float, float]:
    """Start to end: plain, and under the bare preload."""
    def trial(*words) -> float:
        for profile in rig.folder.glob("ptick.*.prof"):
            profile.unlink()
        ms = wall_ms(rig, times, *words, *command)
        if words:
            rig.report(next(rig.folder.glob("ptick.*.prof")))
        return ms
    ms = rig.interleave({"plain": lambda: trial(), "ptick": lambda: trial(PRELOAD, *variables)})
    return ms["plain"], ms["ptick"]


def startup(rig: Rig):
    """start and exit under the bare preload: true, and gcc's cc1; and with ptick run"""
    true = [need("true")]
    plain, ptick = spawned_ms(rig, 100, true)
    yield Line("Start and exit of true, default hooks",
               f"{ptick:.2f} ms, {ptick / plain:.2f} x plain", "<= 2 x", ptick <= 2 * plain)
    cc1 = [rig.output("gcc", "-print-prog-name=cc1").strip(), "-quiet", "-o", "empty.s",
           "/dev/null"]
    for what, times, command, hooks, limit in [
            ("Five names, true", 30, true, HANDFUL, 5), ("Five names, cc1", 10, cc1, HANDFUL, 5),
            ("MAIN:* on cc1", 1, cc1, "PTICK_HOOKS=MAIN:*", 1000)]:
        plain, ptick = spawned_ms(rig, times, command, hooks)
        yield Line(what, f"{ptick - plain:+.1f} ms", f"< {limit:,} ms", ptick - plain < limit)
    launchers = {"plain": [], "run": ptick_run("-e", HANDFUL.partition("=")[2])}
    ms = rig.interleave({name: functools.partial(wall_ms, rig, 5, *launcher, *cc1)
                         for name, launcher in launchers.items()})
    more = ms["run"] - ms["plain"]
    yield Line("Five names, cc1, all of ptick run", f"{more:+.1f} ms", "< 5 ms", more < 5)


def more_mib(rig: Rig, loop, calls) -> float:
    preload = ["env", PRELOAD, "PTICK_HOOKS=callee_00?", "PTICK_OUTPUT=ptick.prof"]
    kib = rig.interleave({
        "plain": lambda: float(rig.output("./loops", loop, calls).split()[1]),
        "ptick": lambda: float(rig.output(*preload, "./loops", loop, calls).split()[1])})
    rig.check_calls(calls)
    return (kib["ptick"] - kib["plain"]) / 1024


def memory(rig: Rig):
    """resident memory, with 10 probes and with 10,000 short threads"""
    few, many = more_mib(rig, "ten", 100_000), more_mib(rig, "ten", 10_000_000)
    yield Line("Memory, 10 probes", f"{few:+.2f} MiB", "< 2 MiB", few < 2)
    # Where the libraries happen to be mapped moves the figure by about this much.
    yield Line("  after 100 times the calls", f"{many:+.2f} MiB", "no more (+-0.1)",
               many <= few + 0.1)
    threads = more_mib(rig, "short-threads", 100_000)
    yield Line("Memory, 10,000 short threads", f"{threads:+.2f} MiB", "< 16 MiB", threads < 16)


def report(rig: Rig):
    """ptick report on 100,000 call paths, and on 250,000, near the most that a thread keeps"""
    for name, paths in [("small", 100_000), ("large", 250_000)]:
        rig.output(*ptick_run("-e", "none", "--memory-limit", "4G", "-o", name), "./loops", "paths",
                   paths)
        kept = rig.output(PTICK, "report", "--format", "folded", name).count("\n")
        if kept < 0.9 * paths:  # a path with no self time has no line
            raise Failed(f"the profile has {kept:,} of {paths:,} paths")
    took = rig.interleave({"small": lambda: rig.seconds(PTICK, "report", "small"),
                           "large": lambda: rig.seconds(PTICK, "report", "large")})
    ratio = took["large"] / took["small"]
    yield Line("report, 100,000 call paths", f"{took['small']:.2f} s", "< 1 s", took["small"] < 1)
    yield Line("  250,000", f"{took['large']:.2f} s, {ratio:.1f} x", "linear (<= 3 x)", ratio <= 3)


ROWS = [startup, memory, report]
