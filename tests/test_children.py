"""A child that no preload gets into is missing from the profile, and the profile says so."""
import pytest

LAUNCHER = r"""
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
extern char **environ;
int main(int argc, char **argv) {
    pid_t child;
    char **environment = argc > 3 ? (char *[]){0} : environ;
    if (!strcmp(argv[1], "spawn"))
        posix_spawnp(&child, argv[2], 0, 0, argv + 2, environment);
    else if (!vfork())
        _exit(execvpe(argv[2], argv + 2, environment));
    int status;
    return wait(&status) < 0 || status;
}
"""


@pytest.mark.parametrize("way", ["spawn", "vfork"])
def test_static_children_and_empty_environments_are_named(ptick, program, way):
    launcher = program(LAUNCHER, "-D_GNU_SOURCE")
    static = program("int main(void) { return 0; }", "-static")
    for profile in (ptick.run, ptick.preload):
        assert profile(launcher, way, "true")["warnings"] == []
        (warning,) = profile(launcher, way, static)["warnings"]
        assert f"{static} was started but not profiled: it is statically linked" in warning
        (warning,) = profile(launcher, way, "true", "without environment")["warnings"]
        assert "/true was started but not profiled: its environment" in warning
