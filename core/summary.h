/* summary.h: the default report, as the preload and `ptick run` print it. */
#pragma once

#include "core/profile.h"
#include "core/text.h"

struct ptick_terminal {
    unsigned columns; /* 0 if the output is no terminal */
    bool colour, utf8;
};

/* What `descriptor` can show, by its size and by NO_COLOR, TERM and the locale variables. */
struct ptick_terminal ptick_terminal_detect(int descriptor, char *const *environment);

/* `file` is where the profile was saved, or NULL. */
void ptick_summary_write(struct ptick_text *out, const struct ptick_profile *profile,
                         const char *file, struct ptick_terminal terminal);
