/* forks.h: what is done around fork, _Fork and clone. */
#pragma once

void ptick_forks_watch(void);
