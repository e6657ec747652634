/* Twenty functions that each take 20 us, but the one that SLOW names takes 30% longer. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *slow;

static long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void work(const char *name) {
    long end = now_ns() + (slow && strcmp(slow, name) == 0 ? 26000 : 20000);
    while (now_ns() < end)
        continue;
}

#define FIVE(each, row) each(row##0) each(row##1) each(row##2) each(row##3) each(row##4)
#define TWENTY(each) FIVE(each, a) FIVE(each, b) FIVE(each, c) FIVE(each, d)
#define DEFINE(name)                                                                               \
    __attribute__((noinline)) static void step_##name(void) {                                      \
        work(#name);                                                                               \
    }
#define CALL(name) step_##name();

TWENTY(DEFINE)

int main(void) {
    slow = getenv("SLOW");
    for (int i = 0; i < 25; i++) {
        TWENTY(CALL)
    }
    return 0;
}
