"""Random calls give one and the same record, by whichever way they reach the recorder.

The program's cycle counter follows the script, so all figures are known to the tick.
"""
import platform
import random
import statistics
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

FUNCTIONS = 12
NAMES = {f"f{number}" for number in range(FUNCTIONS)}
HOOKED = {"PTICK_HOOKS": "/^f[0-9]+$/"}
MARKED = {"PTICK_HOOKS": "none"}
# A probe that is traced never takes the quick path.
TRACED = {"PTICK_TRACE": "f*", "PTICK_TRACE_OVER": "1h"}
WAYS = {
    "hooks": ([], HOOKED),
    "traced hooks": ([], {**HOOKED, **TRACED}),
    "regions": (["-DREGIONS"], MARKED),
    "traced regions": (["-DREGIONS"], {**MARKED, **TRACED}),
    "scopes": (["-DSCOPES"], MARKED),
    "compiler": (["-finstrument-functions"], {}),
}


class Call(NamedTuple):
    name: str
    enclosing: tuple  # outermost first
    ticks: int
    children: list

    @property
    def self_ticks(self):
        return self.ticks - sum(child.ticks for child in self.children)

    @property
    def is_recursive(self):
        return self.name in self.enclosing


class Script:
    """Few enough paths that some get hundreds of calls, with rare ones and long ones between."""

    def __init__(self, seed, length, breadth=2, depth=6):
        self.random = random.Random(seed)
        self.steps, self.calls = [], []
        self.callees = [self.random.sample(range(FUNCTIONS), breadth) for _ in range(FUNCTIONS)]
        self.depth = depth
        while len(self.calls) < length:
            self.call(self.random.choice("cccd"), 0, ())
        self.steps.append("r 0")

    def wait(self):
        most = 1 << self.random.choices([6, 9, 13, 20, 33], [300, 100, 20, 2, 0.1])[0]
        ticks = self.random.randrange(1, most)
        self.steps.append(f"w {ticks}")
        return ticks

    def callee(self, number):
        rare = self.random.random() < 0.02
        return self.random.choice(range(FUNCTIONS) if rare else self.callees[number])

    def call(self, how, number, enclosing):
        self.steps.append(f"{how} {number}")
        inside = (*enclosing, f"f{number}")
        ticks, children = self.wait(), []
        while len(inside) < self.depth and self.random.random() < 0.48:
            children.append(self.call(self.random.choice("cccd"), self.callee(number), inside))
            ticks += self.wait()
        if len(inside) < self.depth and self.random.random() < 0.2:
            children.append(self.call("t", self.callee(number), inside))
        else:
            self.steps.append("r 0")
        ticks += sum(child.ticks for child in children)
        self.calls.append(Call(inside[-1], enclosing, ticks, children))
        return self.calls[-1]


def play(ptick, program, script, flags, variables):
    """The report with its tree, and a function from its nanoseconds to ticks."""
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 lets a program trap its reads of the cycle counter")
    app = program("scripted.c", *flags)
    result = ptick.execute(app, input="\n".join(script.steps), env={
        "LD_PRELOAD": ptick.library, "PTICK_OUTPUT": "out.prof", **variables})
    if result.returncode == 77:
        pytest.skip("ptrace or PR_SET_TSC is forbidden here")
    assert result.returncode == 0, result.stderr
    report = ptick.report("--tree", "out.prof")
    # The compiler's calls are recorded only with the default hooks, which see main's imports too.
    report["probes"] = [probe for probe in report["probes"] if probe["name"] in NAMES]
    if report["processes"][-1]["clock"]["source"] != "tsc":
        pytest.skip("this machine's cycle counter is not used")
    outermost = report.probe("f0")
    return report, lambda ns: ns * outermost["total_cycles"] / outermost["total_ns"]


def about(ticks):
    """Figures come in rounded nanoseconds."""
    return pytest.approx(ticks, rel=1e-7, abs=0.01)


def check_probes(report, to_ticks, script):
    by_name = defaultdict(list)
    for call in script.calls:
        by_name[call.name].append(call)
    assert {probe["name"] for probe in report["probes"]} == set(by_name)
    for name, calls in by_name.items():
        probe, ticks = report.probe(name), sorted(call.ticks for call in calls)
        assert probe["calls"] == probe["timed"] == len(calls)
        assert probe["total_cycles"] == sum(call.ticks for call in calls if not call.is_recursive)
        assert to_ticks(probe["self_ns"]) == about(sum(call.self_ticks for call in calls))
        assert to_ticks(probe["min_ns"]) == about(ticks[0])
        assert to_ticks(probe["max_ns"]) == about(ticks[-1])
        assert to_ticks(probe["mean_ns"]) == about(statistics.mean(ticks))
        assert to_ticks(probe["stddev_ns"]) == about(statistics.pstdev(ticks))
        for low, high, count in probe["histogram"]:
            bucket, ticks = ticks[:count], ticks[count:]
            assert round(to_ticks(low)) <= bucket[0] and bucket[-1] < round(to_ticks(high))
        assert not ticks
        slowest = sorted(calls, key=lambda call: -call.ticks)[:3]
        assert [to_ticks(call["ns"]) for call in probe["slowest"]] == [
            about(call.ticks) for call in slowest]


def place_of(call):
    """Consecutive recursive calls all go under the last call that is not recursive."""
    place, was_recursive = (), False
    for name in (*call.enclosing, call.name):
        if name in place and was_recursive:
            place = place[:-1]
        was_recursive = name in place
        place += (name,)
    return place


def calls_by_place(report):
    places, calls = [], Counter()
    for item in report["tree"]:
        places.append((*(() if item["parent"] is None else places[item["parent"]]), item["name"]))
        calls[places[-1]] += item["calls"] * (item["name"] in NAMES)
    return +calls


def check_shares(report, to_ticks, script):
    """Of the slowest calls that have no recursion in or around them."""
    checked = 0
    for probe in report["probes"]:
        call = max((call for call in script.calls if call.name == probe["name"]),
                   key=lambda call: call.ticks)
        if len(set(call.enclosing)) < len(call.enclosing) or call.is_recursive or any(
                child.is_recursive for child in call.children):
            continue
        expected = {name: (len(same), about(sum(child.ticks for child in same)))
                    for name in {child.name for child in call.children}
                    for same in [[child for child in call.children if child.name == name]]}
        shown = probe["slowest"][0]
        assert {child["name"]: (child["calls"], to_ticks(child["ns"]))
                for child in shown["children"]} == expected
        assert shown["enclosing"] == list(reversed(call.enclosing))
        checked += bool(expected)
    assert checked


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_records_the_scripts_own_figures(ptick, program, way, seed):
    script = Script(seed, 6000)
    report, to_ticks = play(ptick, program, script, *WAYS[way])
    check_probes(report, to_ticks, script)
    assert calls_by_place(report) == Counter(map(place_of, script.calls))
    check_shares(report, to_ticks, script)


@pytest.mark.parametrize("way", ["hooks", "traced hooks", "regions"])
def test_durations_stay_exact_on_their_way_into_buckets(ptick, program, way):
    """So few paths that one has its durations sorted several times, and others only listed."""
    script = Script(4, 4000, breadth=1, depth=2)
    report, to_ticks = play(ptick, program, script, *WAYS[way])
    assert max(calls_by_place(report).values()) > 2000
    check_probes(report, to_ticks, script)


@pytest.mark.parametrize("way, seed", [("hooks", 3), ("hooks", 5), ("traced hooks", 3),
                                       ("regions", 3)])
def test_a_tree_that_is_cut_loses_only_the_places_of_short_calls(ptick, program, way, seed):
    script = Script(seed, 6000, breadth=8, depth=9)
    flags, variables = WAYS[way]
    report, to_ticks = play(ptick, program, script, flags,
                            {**variables, "PTICK_MEMORY_LIMIT": "8M"})
    check_probes(report, to_ticks, script)
    (outside,) = [loss["count"] for loss in report["losses"] if loss["code"] == "tree-full"]
    places, true_places = calls_by_place(report), Counter(map(place_of, script.calls))
    # A call outside the tree stands at its top, so only the deeper places can be compared.
    deep = Counter({place: calls for place, calls in places.items() if len(place) > 1})
    assert deep and not deep - true_places
    assert 0 < outside == sum(calls for place, calls in (true_places - deep).items()
                              if len(place) > 1)
    longest = sorted(script.calls, key=lambda call: -call.ticks)[:10]
    assert all(place_of(call) in places for call in longest)
