/* Threads make a known mix of 20 us and 2 ms calls, and print the count, p50 and p99 in
 * nanoseconds as they timed them. Each call times itself, since a thread can lose its CPU between
 * two clocks that are further apart. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 1000, MOST_THREADS = 8 };

static long durations[MOST_THREADS * CALLS];

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa)) static long work(long duration) {
    long start = now(), elapsed;
    while ((elapsed = now() - start) < duration)
        continue;
    return elapsed;
}

static void *make_calls(void *results) {
    for (int i = 0; i < CALLS; i++)
        ((long *)results)[i] = work(i % 25 ? 20000 : 2000000);
    return NULL;
}

static int ascending(const void *a, const void *b) {
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv) {
    long threads = argc > 1 ? strtol(argv[1], NULL, 10) : 1, count = threads * CALLS;
    pthread_t ids[MOST_THREADS];
    for (long i = 0; i < threads; i++)
        pthread_create(&ids[i], NULL, make_calls, &durations[i * CALLS]);
    for (long i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    qsort(durations, (size_t)count, sizeof *durations, ascending);
    printf("%ld %ld %ld\n", count, durations[count / 2 - 1], durations[count * 99 / 100 - 1]);
    return 0;
}
