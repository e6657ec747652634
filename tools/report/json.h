/* json.h: the JSON report, which docs/json.md describes. The HTML report holds one too. */
#pragma once

#include "tools/report/format.h"

/* `for_charts` makes the histograms coarser, and nothing else. */
void ptick_json_report(struct ptick_text *out, const struct ptick_report *report, bool for_charts);
