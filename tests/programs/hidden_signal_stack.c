/* A handler on a stack in main's frame makes a hooked call at the first instruction of another,
 * then at the second of the next, and so on. Prints the steps, and the calls with wrong arguments.
 */
#include "stepping.h"

#include <stdio.h>

#define AUTODISARM (int)(1u << 31)

static volatile long countdown, stepping, wrong;

__attribute__((noipa)) void work(long a, long b, long c, long d, long e, long f) {
    wrong += b != a + 1 || c != a + 2 || d != a + 3 || e != a + 4 || f != a + 5;
}

static void call_with(long a) {
    work(a, a + 1, a + 2, a + 3, a + 4, a + 5);
    stepping = 0;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    if (stepping && (sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR1) || countdown--))
        return;
    stop_stepping(context);
    if (stepping)
        call_with(-1000);
}

int main(void) {
    char stack[1 << 17];
    sigaltstack(&(stack_t){stack, AUTODISARM, sizeof stack}, NULL);
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    long step = 0;
    do {
        for (int i = 0; i <= 100; i++) { /* the last is guessed, and stepped through */
            countdown = step;
            if ((stepping = i == 100))
                start_stepping();
            call_with(step);
        }
    } while (countdown < 0 && ++step < 400);
    printf("%ld %ld\n", step, wrong);
}
