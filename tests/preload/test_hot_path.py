"""The instructions of a hooked call in a loop, counted by callgrind. Unlike time, they are steady.

The limits are a tenth above the counts of gcc 12 on x86-64. Under valgrind no duration is short
enough for an exact bucket, so the counts include the dearer way of sorting one in.
"""
import platform
import re

import pytest

from harness import BUILD, ROOT, TESTS, need

CALLS = 20000


def count_instructions(ptick, *command):
    result = ptick.execute(need("valgrind"), "--tool=callgrind", "--trace-children=yes",
                           "--smc-check=all", "--callgrind-out-file=counts", "env", *command)
    assert result.returncode == 0, result.stderr
    return int(re.search(r"^summary: (\d+)", (ptick.folder / "counts").read_text(), re.M)[1])


@pytest.fixture
def loops(program):
    if platform.machine() != "x86_64":
        pytest.skip("the limits are those of x86-64")
    if '"-O2"' not in (BUILD / "meson-info/intro-targets.json").read_text():
        pytest.skip("the limits are those of a build with -O2")
    callees = program(TESTS / "bench/callees.c", "-shared", "-fPIC", name="libcallees.so")
    return program(TESTS / "bench/loops.c", f"-I{ROOT}", callees)


@pytest.fixture
def instructions(ptick, loops):
    """The instructions of one more call: the difference between two runs, which cancels set-up."""
    def total(loop, calls, variables):
        return count_instructions(ptick, *variables, loops, loop, calls)

    return lambda loop, *variables: (total(loop, 6 * CALLS, variables)
                                     - total(loop, CALLS, variables)) / (5 * CALLS)


@pytest.mark.parametrize("loop, settings, limit", [
    ("one", ["PTICK_HOOKS=callee_000@MAIN"], 210),
    ("one", ["PTICK_HOOKS=callee_000"], 210),
    ("one", ["PTICK_HOOKS=callee_000", "PTICK_COUNT_ONLY=1"], 41),
    ("one", ["PTICK_HOOKS=callee_000", "PTICK_SAMPLE=64"], 52),
    ("marker", ["PTICK_HOOKS=none"], 190),
], ids=["import", "entry", "count-only", "sample", "marker"])
def test_a_call_stays_within_its_instructions(ptick, instructions, loop, settings, limit):
    cost = instructions(loop, f"LD_PRELOAD={ptick.library}", "PTICK_OUTPUT=out.prof", *settings)
    assert ptick.report("out.prof").calls("region" if loop == "marker" else "callee_000") == CALLS
    assert cost <= limit


def test_splits_spans_and_measures_of_other_probes_cost_a_plain_call_nothing(ptick, instructions):
    settings = [f"LD_PRELOAD={ptick.library}", "PTICK_OUTPUT=out.prof",
                "PTICK_HOOKS=callee_000,main"]
    beside = instructions("one", *settings, "PTICK_SPLITS=main=arg0", "PTICK_MEASURES=cpu=main",
                          "PTICK_SPANS=whole=entry(main)..exit(main)")
    assert ptick.report("out.prof").calls("whole") == 1
    assert beside <= 1.03 * instructions("one", *settings)


def test_a_call_among_a_thousand_functions_touches_few_cache_lines(ptick, loops):
    """They are too many for the first level, so nearly each line that a call needs is a miss."""
    def misses(calls):
        result = ptick.execute(
            need("valgrind"), "--tool=cachegrind", "--cache-sim=yes", "--trace-children=yes",
            "--smc-check=all", "--D1=32768,8,64", "--cachegrind-out-file=/dev/null", "env",
            f"LD_PRELOAD={ptick.library}", "PTICK_OUTPUT=out.prof", "PTICK_HOOKS=callee_*", loops,
            "thousand", calls)
        assert ptick.report("out.prof").calls("callee_999") == calls // 1000
        return int(re.findall(r"D1 +misses: +([\d,]+)", result.stderr)[-1].replace(",", ""))
    assert (misses(400_000) - misses(200_000)) / 200_000 <= 5.8


def test_a_deep_recursion_costs_no_more_a_call_than_a_shallow_one(ptick, program):
    """On the way back, each call is the slowest so far."""
    app = program("""
        #include <stdlib.h>
        volatile int kept;
        __attribute__((noipa)) void descend(int n) { if (n) descend(n - 1); kept++; }
        int main(int argc, char **argv) { descend(atoi(argv[argc - 1])); }""")

    def total(depth):
        return count_instructions(ptick, f"LD_PRELOAD={ptick.library}", "PTICK_HOOKS=descend",
                                  "PTICK_OUTPUT=out.prof", app, depth)
    few, more, most = total(2000), total(4000), total(6000)
    assert ptick.report("out.prof").calls("descend") == 6001
    assert most - more < 1.2 * (more - few)


def disassemble(ptick):
    """The lines of each function, by its address."""
    listing = ptick.execute(need("objdump"), "-d", "--no-show-raw-insn", "-j", ".text",
                            ptick.library).stdout
    parts = re.split(r"^0*([0-9a-f]+) <(.*)>:$", listing, flags=re.M)
    return {address: (name, body)
            for address, name, body in zip(parts[1::3], parts[2::3], parts[3::3])}


def test_nothing_that_a_hooked_call_reaches_touches_vector_registers_or_libc(ptick):
    """They hold the call's arguments and its result. Only a cold section saves them."""
    if platform.machine() != "x86_64":
        pytest.skip("it reads x86-64's instructions")
    functions = disassemble(ptick)
    ways = {address: name for address, (name, _) in functions.items()
            if name in ("ptick_on_timed_entry", "ptick_on_entry", "ptick_on_exit")}
    waiting, faults = list(ways), []
    while waiting:
        address = waiting.pop()
        body = functions[address][1]
        faults += [f"{ways[address]}: {use}" for use in set(re.findall(r"%[xyz]mm|\w+@plt", body))]
        for callee in re.findall(r"(?:call|j\w+) +([0-9a-f]+) <", body):
            name = functions.get(callee, [None])[0]
            if name not in (None, "ptick_arch_call_on_stack", "run_section") and callee not in ways:
                ways[callee] = f"{ways[address]} > {name}"
                waiting.append(callee)
    assert any(way.endswith("> ptick_clock_rate") for way in ways.values())
    assert not faults


def test_a_marker_without_the_preload_is_nearly_free(instructions):
    assert instructions("marker") <= 8
