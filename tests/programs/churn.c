/* churn jumps|threads COUNT: abandon COUNT calls of `leave` at many depths, or start COUNT threads
 * that call `work`. Prints by how many kilobytes the second half of that grew the process. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf escape;

__attribute__((noipa)) void leave(volatile char *room) {
    longjmp(escape, 1);
}

__attribute__((noipa)) void *work(void *argument) {
    return (char *)argument + 0x12345;
}

static __attribute__((noinline)) void jump(long turn) {
    if (!setjmp(escape))
        leave(alloca(turn % 64 * 16 + 16));
}

static void start_thread(long turn) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
        exit(1);
}

static long kilobytes(void) {
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%ld %ld", &size, &resident) != 2)
        exit(1);
    fclose(file);
    return resident * 4;
}

int main(int argc, char **argv) {
    void (*once)(long) = strcmp(argv[1], "jumps") ? start_thread : jump;
    long count = atol(argv[2]), half_way = kilobytes();
    for (long turn = 0; turn < count; turn++) {
        if (turn == count / 2)
            half_way = kilobytes();
        once(turn);
    }
    printf("%ld\n", kilobytes() - half_way);
    return 0;
}
