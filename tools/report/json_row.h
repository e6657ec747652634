/* json_row.h: the items of "probes" and "tree" in the JSON report. */
#pragma once

#include <jansson.h>

#include "core/view.h"

/* Neighbouring histogram buckets are joined in groups of 2 to the power of `coarseness`. */
json_t *ptick_json_row(const struct ptick_view *view, const struct ptick_row *row,
                       unsigned coarseness);
json_t *ptick_json_branch(const struct ptick_view *view, const struct ptick_branch *branch);

/* An object with just what names the row's probe. */
json_t *ptick_json_probe(const struct ptick_view *view, const struct ptick_row *row);
