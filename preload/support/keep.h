/* keep.h: private memory that is never given back. Safe on the hot path and in signal handlers. */
#pragma once

#include <stddef.h>

/* Zeroed and aligned to 16, or to a cache line if the size is a multiple of 64; or NULL. */
void *ptick_keep(size_t size);
