/* bench_run FILE [NAME CALLS TICKS]...: save a run whose figures are just as given. */
#include <ptick/bench.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    ptick_bench *bench = ptick_bench_create();
    for (int i = 2; i + 2 < argc; i += 3)
        for (long calls = strtol(argv[i + 1], NULL, 10); calls > 0; calls--)
            ptick_timer_add(ptick_bench_timer(bench, argv[i]), strtoull(argv[i + 2], NULL, 10));
    int err = ptick_bench_save(bench, argv[1]);
    ptick_bench_destroy(bench);
    return err != 0;
}
