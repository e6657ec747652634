/* loader_calls.h: dlopen, dlmopen, dlsym and dlvsym, which libptick.so stands in front of. */
#pragma once

/* Look for objects that did not tell us of themselves, if this process has loaded any. */
void ptick_loader_calls_catch_up(void);
