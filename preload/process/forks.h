/* forks.h: what is done around fork and _Fork. */
#pragma once

void ptick_forks_watch(void);
