/* Sixteen functions call each other in ever new orders, and a timer's handler jumps out 2,000
 * times. Prints how often each was about to be called, and how often its body was reached. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define EACH(X)                                                                                    \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

static sigjmp_buf escape;
static volatile long tried[16], reached[16], jumps;
static unsigned long state = 1;

static long step(int depth);

#define DEFINE(n)                                                                                  \
    __attribute__((noipa)) static long f##n(int depth) {                                           \
        reached[n]++;                                                                              \
        return step(depth) + 1;                                                                    \
    }
#define NAME(n) f##n,
EACH(DEFINE)
static long (*const functions[])(int) = {EACH(NAME)};

static long step(int depth) {
    if (!depth)
        return 0;
    state = state * 6364136223846793005 + 1;
    tried[state >> 60]++;
    return functions[state >> 60](depth - 1);
}

static void on_alarm(int signal) {
    siglongjmp(escape, 1);
}

int main(void) {
    signal(SIGALRM, on_alarm);
    sigsetjmp(escape, 1);
    if (jumps++ < 2000) {
        ualarm(20 + jumps % 20, 0);
        for (int i = 0; i < 100; i++)
            step(4);
        for (;;)
            pause();
    }
    for (int n = 0; n < 16; n++)
        printf("%ld %ld\n", tried[n], reached[n]);
    return 0;
}
