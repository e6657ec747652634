"""The fixtures of the end-to-end tests. support/harness.py describes what they give."""
import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))
pytest.register_assert_rewrite("collecting", "harness", "transparency_cases", "unit_programs")

import collecting  # noqa: E402
import harness  # noqa: E402

# The builds that a test runs on, by the first entry that its name starts with:
#   plain      what users get
#   asserts    the preload with -Dasserts=true
#   sanitized  that preload, with the launcher and collector under ASan and UBSan
# `tools/dev test` makes the last two. Without them every test runs once, on the plain build.
BUILDS = {
    "preload/test_hot_path.py": ["plain"],
    # Its program defeats the gate, which the asserts rely on: see docs/limits.md.
    "preload/test_matcher.py::test_a_handler_that_passes_for_a_jump": ["plain"],
    "preload/": ["asserts"],
    "transparency/": ["plain", "asserts"],
    "collector/": ["plain", "sanitized"],
}
ASSERTS = os.environ.get("PTICK_ASSERTS_DIR")


def pytest_configure():
    """A script's background job ignores these, and so would every program that a test starts."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_generate_tests(metafunc):
    if ASSERTS and "ptick" in metafunc.fixturenames:
        path = Path(metafunc.module.__file__).resolve().relative_to(harness.TESTS).as_posix()
        name = f"{path}::{metafunc.function.__name__}"
        builds = next((BUILDS[start] for start in BUILDS if name.startswith(start)), ["plain"])
        if builds != ["plain"]:
            metafunc.parametrize("ptick", builds, indirect=True)


@pytest.fixture
def ptick(request, tmp_path):
    """A harness.Ptick in an empty folder. Its XDG_RUNTIME_DIR is short enough for a socket."""
    build = getattr(request, "param", "plain")
    with tempfile.TemporaryDirectory(prefix="ptick-") as runtime:
        ptick = harness.Ptick(tmp_path, Path(runtime))
        if build != "plain":
            ptick.library = Path(ASSERTS, "preload/libptick.so")
            ptick.path = Path(ASSERTS, "sanitized" if build == "sanitized" else "plain", "ptick")
        if build == "sanitized":
            # Into files, since a test may read neither a collector's errors nor its exit status.
            ptick.env["ASAN_OPTIONS"] = f"log_path={runtime}/sanitizer"
            ptick.env["UBSAN_OPTIONS"] = f"log_path={runtime}/sanitizer:print_stacktrace=1"
        yield ptick
        findings = "".join(log.read_text() for log in Path(runtime).glob("sanitizer.*"))
        if findings:
            pytest.fail(findings, pytrace=False)


@pytest.fixture(scope="session")
def program():
    """harness.compile_program"""
    return harness.compile_program


@pytest.fixture
def lab(ptick):
    """A collecting.Lab around that Ptick."""
    with contextlib.closing(collecting.Lab(ptick)) as lab:
        yield lab
