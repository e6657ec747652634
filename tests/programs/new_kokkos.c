/* Finds and calls a tool as Kokkos 4 does, which no distribution that we test on has. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *tool;

static void run(const char *begin, const char *end, const char *name, void (*body)(void)) {
    uint64_t id = 0;
    ((void (*)(const char *, uint32_t, uint64_t *))dlsym(tool, begin))(name, 0, &id);
    if (body)
        body();
    ((void (*)(uint64_t))dlsym(tool, end))(id);
}

static void fence_for_the_tool(void) {
    run("kokkosp_begin_fence", "kokkosp_end_fence",
        "Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence", NULL);
}

int main(void) {
    if (getenv("KOKKOS_PROFILE_LIBRARY"))
        fputs("Warning: KOKKOS_PROFILE_LIBRARY is deprecated\n", stderr);
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    if (!path || !(tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL))) {
        printf("tool: %s\n", path ? path : "none");
        return 0;
    }
    bool settings[256] = {true};
    ((void (*)(uint32_t, bool *))dlsym(tool, "kokkosp_request_tool_settings"))(1, settings);
    printf("fencing: %d\n", settings[0]);
    run("kokkosp_begin_parallel_for", "kokkosp_end_parallel_for", "axpy", fence_for_the_tool);
    run("kokkosp_begin_fence", "kokkosp_end_fence", "own fence", NULL);
    return 0;
}
