/* examine.h: run the workloads under the real preload and collector, and hold the JSON report of
 * each against its answers. */
#pragma once

#include "tools/doctor/check.h"

/* `ptick doctor` with this first argument is a workload's process. */
#define PTICK_WORKLOAD_OPTION "--workload"

/* A check for each counter, in the registry's order, then the clock's. Returns 0; a signal
 * that interrupted it; or a negative errno after saying why. */
int ptick_doctor_examine(ptick_checks *checks);

/* The workload's side, for the arguments after that option. Returns the exit status. */
int ptick_doctor_work(int argc, char **argv);
