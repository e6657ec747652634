/* profile_file.h: profiles on disk. These report their own errors, and return 0 or -errno. */
#pragma once

#include "core/profile.h"

/* Add the file's records to `profile`. */
int ptick_profile_load(struct ptick_profile *profile, const char *path);

/* Replace the file atomically; on failure the old one stays whole. */
int ptick_profile_save(const struct ptick_profile *profile, const char *path);
