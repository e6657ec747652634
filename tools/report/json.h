/* json.h: the JSON report, which docs/json.md describes. The HTML report holds one too. */
#pragma once

#include "tools/report/format.h"

/* See ptick_json_row for `coarseness`. */
void ptick_json_report(struct ptick_text *out, const struct ptick_report *report,
                       unsigned coarseness);
