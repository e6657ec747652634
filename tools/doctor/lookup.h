/* lookup.h: find a check's figure in a JSON report. */
#pragma once

#include <jansson.h>

#include "tools/doctor/check.h"

/* NAN if the report lacks it. A histogram gives the total time that its buckets stand for. */
double ptick_doctor_look_up(const json_t *report, const struct ptick_check *check);
