#include "core/cpu.h"

bool (*ptick_syscall_guard)(long number, const long args[6], long *result);

__attribute__((target("general-regs-only"))) long ptick_syscall(long number, long a, long b, long c,
                                                                long d, long e, long f) {
    long result;
    if (ptick_syscall_guard &&
        ptick_syscall_guard(number, (const long[]){a, b, c, d, e, f}, &result))
        return result;
    return ptick_cpu_syscall(number, a, b, c, d, e, f);
}
