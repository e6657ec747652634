#include "preload/arch/arch.h"

#include <cpuid.h>

/* The exit trampoline finds a histogram bucket with lzcnt and shrx. */
bool ptick_arch_init(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_BMI2))
        return false;
    __cpuid(0x80000001, a, b, c, d);
    return c & bit_LZCNT;
}
