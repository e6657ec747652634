/* children.h: programs that this process starts, and that the preload will not get into. */
#pragma once

#include <stdbool.h>

/* Warn in the profile if the program would run unprofiled. With `search`, a name without a slash is
 * looked for in PATH. `file` may be NULL. Safe anywhere, also in a child that shares its parent's
 * memory. */
void ptick_children_check(const char *file, bool search, char *const *environment);
