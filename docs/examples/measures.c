/* One region sleeps, spins and allocates. A measure of the program's own counts its rows. */
#include <inttypes.h>
#include <ptick/ptick.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int64_t rows;
static char *volatile kept;

static int64_t rows_before(void *context) {
    return *(int64_t *)context;
}

static int64_t rows_after(void *context, int64_t before) {
    return *(int64_t *)context - before;
}

static void spin(clock_t duration) {
    for (clock_t end = clock() + duration; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void) {
    struct ptick_measure measure = {"rows", rows_before, rows_after, PTICK_ADD_SUM, &rows};
    ptick_measure_register(&measure);

    PTICK_BEGIN("work");
    usleep(50000);
    spin(CLOCKS_PER_SEC / 20);
    kept = malloc(1 << 20);
    memset(kept, 1, 1 << 20);
    rows += 42;
    PTICK_END("work");

    int64_t total;
    if (ptick_measure_total("work", "rows", &total) == 0)
        printf("%" PRId64 " rows\n", total);
    return 0;
}
