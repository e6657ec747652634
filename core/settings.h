/* settings.h: one table for options, variables, the configuration file, --help and the manual. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/array.h"
#include "core/text.h"

/* As given. rules.h compiles the lists. */
struct ptick_settings {
    ptick_strings hooks, measures, spans, splits, trace;
    char *output, *socket, *config, *regions; /* NULL if not set */
    uint64_t slowest;                         /* default 3, at most 100 */
    uint64_t sample;                          /* default 1 */
    uint64_t delay_ns;
    uint64_t trace_limit;  /* --trace-limit: occurrences a process; default 100,000 */
    uint64_t memory_limit; /* --memory-limit: bytes of arena a process; default 512M, from 256K */
    bool quiet, stacks, count_only, paused, no_patch;
    bool kokkos_launch;   /* --kokkos-time launch */
    bool monotonic_clock; /* --clock monotonic, against the default, auto */
    uint64_t given;       /* a bit for each setting that a source has set */
};

void ptick_settings_init(struct ptick_settings *settings);
void ptick_settings_fini(struct ptick_settings *settings);

/* Fill in what options have not set: from the variables in `environment`, then from the
 * configuration file. A bad value is skipped, and adds a message to `errors` that names the
 * variable, or the file and line, and the cause. */
void ptick_settings_load(struct ptick_settings *settings, char *const *environment,
                         ptick_strings *errors);

/* The value of a variable, or NULL. Programs may replace getenv, so the preload avoids it. */
const char *ptick_environment_find(char *const *environment, const char *name);

/* The MPI or Slurm rank that the environment tells of, or -1. */
int ptick_environment_rank(char *const *environment);

/* An output path with %p, %e, %h, %r and %% filled in, for ptick_free. Without a rank, %r is 0. */
char *ptick_output_expand(const char *format, int pid, const char *program, const char *host,
                          int rank);
