/* fold.h: many ended processes as one record, whose size follows the number of distinct call paths.
 * Every count and histogram is kept; which process made a call is not. */
#pragma once

#include "core/record.h"

struct ptick_fold;

/* An empty sum called `program`, for records like `model`. */
struct ptick_fold *ptick_fold_create(const struct ptick_record *model, const char *program);

/* Whether the record has the model's host, rank, clock and sampling. */
bool ptick_fold_accepts(const struct ptick_fold *fold, const struct ptick_record *record);

/* Add a record that the fold accepts. */
void ptick_fold_add(struct ptick_fold *fold, const struct ptick_record *record);

const struct ptick_record *ptick_fold_record(const struct ptick_fold *fold);

/* Destroy the fold, and give its record to the caller. */
struct ptick_record ptick_fold_finish(struct ptick_fold *fold);
