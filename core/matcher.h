/* matcher.h: one part of a pattern: a literal, a glob, a regular expression or a preset. */
#pragma once

#include <stdbool.h>

#include "core/ascii.h"
#include "core/names.h"
#include "core/text.h"

struct ptick_matcher;

/* An object, as patterns see it. MAIN is the executable. Other patterns match its file name (also
 * up to any ".so": `libc` matches libc.so.6), or its path if they contain a slash. */
struct ptick_object_name {
    const char *path;
    bool is_main;
};

enum ptick_matcher_use { PTICK_FOR_FUNCTIONS, PTICK_FOR_OBJECTS, PTICK_FOR_MARKERS };

/* 0, or -EINVAL with the cause appended to `error`. */
int ptick_matcher_create(struct ptick_slice text, enum ptick_matcher_use use,
                         struct ptick_matcher **matcher, struct ptick_text *error);
void ptick_matcher_destroy(struct ptick_matcher *matcher);

/* Whether it matches names that it does not spell out. */
bool ptick_matcher_is_wildcard(const struct ptick_matcher *matcher);

/* The byte that every name which it matches starts with, or 0 if there is no such. For a mangled
 * symbol that is the first byte of the symbol or of ptick_names_first_identifier; Rust's have none.
 */
unsigned char ptick_matcher_initial(const struct ptick_matcher *matcher);

/* See ptick_pattern_match_name. */
bool ptick_matcher_match_name(const struct ptick_matcher *matcher, struct ptick_names *names);

/* A NULL matcher matches every object. */
bool ptick_matcher_match_object(const struct ptick_matcher *matcher,
                                const struct ptick_object_name *object);

/* For marker names, which have no other spellings. Allocates nothing. */
bool ptick_matcher_match_text(const struct ptick_matcher *matcher, const char *text);
