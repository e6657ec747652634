/* calibrate.h: what a hooked call costs on this machine, for the report's own estimate. */
#pragma once

/* Time an empty function through a real hook, for some microseconds, and put the results in the
 * image. Once, at the start, outside a cold section. */
void ptick_calibrate(void);
