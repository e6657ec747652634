"""--auto, with no function named: its first screen points to the answer, and programs run as they
do alone. PTICK_LONG_TESTS=1 adds the large programs, and all of the transparency cases."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from collecting import until
from harness import TESTS, execute, need, need_sqlite3_library
from transparency_cases import NAMES, Case

WORKLOADS = TESTS / "workloads"
PYTHON = "/usr/bin/python3"
SCREEN = 40
LONG = bool(os.environ.get("PTICK_LONG_TESTS"))
long_test = pytest.mark.skipif(not LONG, reason="it takes long; PTICK_LONG_TESTS=1 runs it")


def run(ptick, *argv, options=(), **more):
    return ptick.run(*argv, options=["--auto", *options], **more)


def section(ptick, title):
    """It must be on the first screen."""
    screen = "\n".join(ptick("report").stdout.splitlines()[:SCREEN])
    found = [part for part in screen.split("\n\n") if part.startswith(title)]
    assert found, screen
    return found[0]


def test_what_it_hooks(ptick, program):
    library = program("""
        #include <unistd.h>
        __attribute__((noipa)) static int hidden(void) { return getppid() + 1; }
        int offered(void) { return hidden() + 1; }""", "-shared", "-fPIC", "-s", name="liblate.so")
    report = run(ptick, program(r"""
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((noipa)) static int own(void) { return close(dup(1)) + !calloc(1, 1); }
        int main(int argc, char **argv) {
            int (*offered)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "offered");
            return own() + !offered() + !getuid() * 0 + (getgid() == -1);
        }"""), library, options=["-e", "getgid,!offered"])
    names = {probe["name"] for probe in report["probes"]}
    assert {"main", "own", "close", "getgid"} <= names
    assert not names & {"dup", "calloc", "getppid", "getuid", "offered"}
    assert [name for name in names if name.startswith("liblate.so+0x")]
    assert [hook["pattern"] for hook in report["hooks"]] == ["getgid", "--auto"]
    assert "getgid" in section(ptick, "What you chose")


def test_it_keeps_out_of_a_runtime_that_walks_its_stack(ptick):
    report = run(ptick, need("java"), "-version")
    assert any("libjvm" in warning and "a Java VM" in warning for warning in report["warnings"])
    assert not [probe for probe in report["probes"]
                if (probe["object"], probe["via"]) == ("libjvm.so", "entry")]


def test_sqlite_the_reads_of_the_join(ptick):
    script = execute([PYTHON, WORKLOADS / "gen_sql.py"]).stdout
    script = script.replace("a.id<20000", "a.id<80000")  # so that it is far slower than the index
    run(ptick, need_sqlite3_library(), "work.db", input=script)
    assert "pread64" in section(ptick, "The most time of their own")
    # One of the statements, or of their steps where the budget is enough to time those.
    assert re.search("in (202,204|204,210) calls", section(ptick, "Far slower than usual"))


def test_python_deflate(ptick):
    run(ptick, need(PYTHON), WORKLOADS / "pywork.py")
    assert "deflate" in section(ptick, "Where the time goes")


def test_redis_the_command_that_stalled_it(lab):
    need("redis-server", "redis-benchmark", "redis-cli")
    address = lab.runtime / "redis"
    server = lab.start(lab.ptick.path, "run", "-q", "--auto", "--", "redis-server", "--port", "0",
                       "--unixsocket", address, "--save", "", "--enable-debug-command", "yes",
                       stdout=subprocess.DEVNULL)
    until(address.exists)
    lab.ptick.execute("redis-benchmark", "-s", address, "-t", "set", "-n", 400000, "-r", 10**8,
                      "-P", 50)
    lab.ptick.execute("redis-cli", "-s", address, "keys", "*a*b*c*")
    lab.ptick.execute("redis-cli", "-s", address, "shutdown")
    assert server.finish() == 0
    assert "keysCommand" in section(lab.ptick, "Far slower than usual")


def test_rust_the_contended_mutex(ptick):
    (ptick.folder / "bank.rs").write_text(r"""
        use std::{sync::Mutex, thread, time::Instant};
        static LEDGER: Mutex<u64> = Mutex::new(0);
        #[inline(never)]
        fn deposit() {
            let mut sum = LEDGER.lock().unwrap();
            let start = Instant::now();
            while start.elapsed().as_micros() < 2000 { *sum += 1; }
        }
        fn main() {
            let work = |_| thread::spawn(|| (0..40).for_each(|_| deposit()));
            (0..6).map(work).collect::<Vec<_>>().into_iter().for_each(|each| each.join().unwrap());
        }""")
    built = ptick.execute(need("rustc"), "-O", "bank.rs", timeout=180)
    assert built.returncode == 0, built.stderr
    run(ptick, "./bank")
    path = section(ptick, "Where the time goes")
    assert "deposit" in path and "lock_contended" in path
    assert "--locks" in section(ptick, "To look closer")


@pytest.mark.parametrize("name", NAMES if LONG else NAMES[::8])
def test_a_transparency_case_behaves_the_same(ptick, name):
    assert Case(name).check_under_run(ptick, "--auto")["processes"]


NODE = """
    const zlib = require("zlib"), crypto = require("crypto");
    let kept = [];
    for (let i = 0; i < 300000; i++) kept[i % 5000] = JSON.stringify({i, text: "x".repeat(i % 99)});
    try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }
    zlib.gzip(kept.join(), (_, packed) =>
        console.log(crypto.createHash("sha1").update(packed).digest("hex")));
"""


@long_test
@pytest.mark.parametrize("argv", [
    ["clang++", "-O2", "-std=c++17", "-S", "-o", "-", TESTS / "programs/contended.cpp"],
    ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=duration=4", "-c:v", "mpeg4",
     "-threads", "1", "-f", "md5", "-"],
    ["node", "-e", NODE]], ids=lambda argv: argv[0])
def test_a_large_program_behaves_the_same(ptick, argv):
    need(argv[0])
    report = run(ptick, *argv, timeout=600)
    assert report.result.stdout == ptick.execute(*argv).stdout != ""
    assert len(report["probes"]) > 500


@long_test
def test_postgres_behaves_the_same(ptick):
    """In single-user mode, which is the whole server in one process."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("postgresql is not installed")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    queries = ("SELECT sum(length(md5(n::text))) FROM generate_series(1, 200000) n;\nSELECT 1/0;\n"
               "SELECT count(*) FROM pg_class a JOIN pg_attribute b ON a.oid = b.attrelid;\n")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        options = {"cwd": folder, "env": {"XDG_RUNTIME_DIR": folder}, "timeout": 600, **user}
        made = ptick.execute(programs[-1] / "initdb", "--no-sync", "--locale=C", "data", **options)
        assert made.returncode == 0, made.stderr
        server = [programs[-1] / "postgres", "--single", "-D", "data", "postgres"]
        alone = ptick.execute(*server, input=queries, **options)
        profiled = ptick("run", "-q", "--auto", "--", *server, input=queries, **options)
        assert (profiled.returncode, profiled.stdout) == (0, alone.stdout) and "sum" in alone.stdout
        assert ptick.report(f"{folder}/ptick.prof").calls("pg_parse_query") == 3
