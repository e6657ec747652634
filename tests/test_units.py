"""The cmocka programs of tests/unit: as built, and as built with ASan and UBSan."""
import os
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TESTS, clean_environment, execute

NAMES = sorted(source.stem for source in TESTS.glob("unit/test_*.c"))


def check(build, name, *launcher):
    env = {**clean_environment(), "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
    result = execute([*launcher, Path(build, "tests", name).resolve()], cwd=ROOT, env=env,
                     timeout=180)
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    if "[  SKIPPED ]" in output:
        pytest.skip("the rest passed:\n" + output[output.index("[  SKIPPED ]"):])


@pytest.mark.parametrize("name", NAMES)
def test_unit(name):
    check(BUILD, name)


@pytest.mark.parametrize("name", NAMES)
def test_unit_under_sanitizers(name):
    if "PTICK_SANITIZED_DIR" not in os.environ:
        pytest.skip("there is no build with sanitizers; tools/dev test makes one")
    check(os.environ["PTICK_SANITIZED_DIR"], name)
