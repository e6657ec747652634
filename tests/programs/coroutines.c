/* coroutines SWITCH ORDER COUNT ROUNDS: each coroutine is suspended inside wait_for, ROUNDS times,
 * and each time calls it once more without waiting.
 * SWITCH is ucontext, threads (each round on a new thread) or assembly; ORDER is up or down, the
 * way that their stacks are visited. Prints the nanoseconds that the program itself saw inside and
 * around all calls of wait_for. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

enum { STACK = 16384 };

struct coroutine {
    ucontext_t context;
    void *sp;
};

static struct coroutine *coroutines, *current, scheduler;
static int by_hand, downwards, count, rounds;
static long inside, around;

void switch_stacks(void **save, void *load);
__asm__(".text\nswitch_stacks:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n.endr\n"
        "mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n.endr\n ret");

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void transfer(struct coroutine *from, struct coroutine *to) {
    if (by_hand)
        switch_stacks(&from->sp, to->sp);
    else
        swapcontext(&from->context, &to->context);
}

__attribute__((noipa)) void wait_for(int suspend) {
    long start = now();
    if (suspend)
        transfer(current, &scheduler);
    else if (count < 100)
        nanosleep(&(struct timespec){0, 100000}, NULL);
    inside += now() - start;
}

__attribute__((noipa)) void request(int suspend) {
    long start = now();
    wait_for(suspend);
    around += now() - start;
}

static void body(void) {
    for (int i = 0; i < 2 * rounds; i++)
        request(i % 2);
    transfer(current, &scheduler);
}

static void *visit_all(void *unused) {
    for (int i = 0; i < count; i++)
        transfer(&scheduler, current = &coroutines[downwards ? count - 1 - i : i]);
    nanosleep(&(struct timespec){0, 200000}, NULL);
    return unused;
}

static void prepare(struct coroutine *coroutine, char *stack) {
    void **top = (void **)(stack + STACK);
    if (by_hand) {
        top[-2] = (void *)body;
        coroutine->sp = top - 8;
        return;
    }
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    makecontext(&coroutine->context, body, 0);
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    by_hand = !strcmp(argv[1], "assembly");
    downwards = !strcmp(argv[2], "down");
    count = atoi(argv[3]);
    rounds = atoi(argv[4]);
    coroutines = calloc(count, sizeof *coroutines);
    char *stacks = calloc(count, STACK);
    for (int i = 0; i < count; i++)
        prepare(&coroutines[i], stacks + (size_t)i * STACK);
    for (int round = 0; round <= rounds; round++) {
        pthread_t thread;
        if (strcmp(argv[1], "threads") != 0)
            visit_all(NULL);
        else if (pthread_create(&thread, NULL, visit_all, NULL) || pthread_join(thread, NULL))
            return 1;
    }
    printf("%ld %ld\n", inside, around);
    return 0;
}
