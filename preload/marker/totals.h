/* totals.h: a program's own measures, and reading its numbers back. As in <ptick/ptick.h>. */
#pragma once

#include "ptick/ptick.h"

int ptick_totals_register(const struct ptick_measure *measure);
int ptick_totals_read(const char *label, const char *measure, int64_t *total);
