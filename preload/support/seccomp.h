/* seccomp.h: what a seccomp filter would say to a system call. Safe on the hot path. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* False also for a filter that the kernel would not take. */
bool ptick_seccomp_allows(const struct sock_filter *code, size_t length, long number,
                          const long args[6]);
