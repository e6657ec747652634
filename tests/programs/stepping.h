/* Run code one instruction at a time, with a signal handler after each. */
#pragma once

#define _GNU_SOURCE
#include <signal.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

static inline void on_each_step(void (*handler)(int, siginfo_t *, void *)) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static inline greg_t *registers_of(void *context) {
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static inline void set_trap_flag(int signal, siginfo_t *info, void *context) {
    registers_of(context)[REG_EFL] |= TRAP_FLAG;
}

/* The kernel sets the flag for us, since pushf would spoil the unwind tables. */
static inline __attribute__((always_inline)) void start_stepping(void) {
    struct sigaction action = {.sa_sigaction = set_trap_flag, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    raise(SIGILL);
}

static inline void stop_stepping(void *context) {
    registers_of(context)[REG_EFL] &= ~TRAP_FLAG;
}
