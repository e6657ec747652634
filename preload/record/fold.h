/* fold.h: ended threads become one for each name, so that memory does not follow their number.
 * For cold sections. */
#pragma once

#include "preload/record/tree.h"

/* Held while numbers are in two places or in none. */
extern PTICK_HIDDEN struct lock ptick_fold_lock;

/* Move the numbers of an ended thread, and of its signal handlers, to the threads of its name.
 * False, with nothing moved, if there is no room for those. Call with the lock held. */
bool ptick_fold(struct tree *const *trees, size_t count);

/* Each tree that threads were folded into, for `index` from 0; then NULL. */
struct tree *ptick_folded_tree(size_t index);

void ptick_fold_after_fork(void);
