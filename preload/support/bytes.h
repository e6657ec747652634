/* bytes.h: string functions for the hot path, which must not call libc's. Of <string.h> it may
 * use memcpy and memset. */
#pragma once

#include <stdbool.h>
#include <string.h>

size_t ptick_length(const char *text);

/* Either may be NULL, which equals only itself. */
bool ptick_equal(const char *a, const char *b);
