/* pattern.h: `[!][OBJECT:]NAME[@CALLER]` and presets. docs/patterns.md has the language. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/array.h"
#include "core/names.h"
#include "core/text.h"

/* A literal, a glob, a regular expression or the names of a preset. */
struct ptick_matcher;

struct ptick_pattern {
    char *text; /* as written */
    bool exclude;
    struct ptick_matcher *object; /* NULL for any */
    struct ptick_matcher *name;   /* NULL if this is an address */
    struct ptick_matcher *caller; /* NULL for every call; set for calls through imports only */
    uint64_t address;             /* as in the object's symbol table */
    bool wildcard;                /* NAME is a glob or a regular expression */
    bool main_only;               /* CALLER is MAIN */
};

typedef PTICK_ARRAY(struct ptick_pattern) ptick_patterns;

/* An object, as patterns see it. MAIN is the executable. Other patterns match its file name (also
 * up to any ".so": `libc` matches libc.so.6), or its path if they contain a slash. */
struct ptick_object_name {
    const char *path;
    bool is_main;
};

/* Append the comma-separated patterns of `list`. 0, or -EINVAL with a message in `error` that
 * names the bad pattern and the cause; the good ones are appended even so. */
int ptick_patterns_parse(ptick_patterns *patterns, const char *list, struct ptick_text *error);
void ptick_patterns_fini(ptick_patterns *patterns);

/* A name matches by its symbol or by any spelling in names.h. `foo` covers foo.isra.0 and
 * foo.part.0, but not foo.cold. Literals and globs rule out most symbols without demangling. */
bool ptick_pattern_match_name(const struct ptick_pattern *pattern, struct ptick_names *names);

/* A NULL matcher matches every object. */
bool ptick_matcher_match_object(const struct ptick_matcher *matcher,
                                const struct ptick_object_name *object);

/* For marker names, which have no other spellings. Allocates nothing. */
bool ptick_matcher_match_text(const struct ptick_matcher *matcher, const char *text);

/* Whether a list selects a probe by its shown name: some pattern matches and no exclusion does.
 * `object` is NULL for markers. CALLER is ignored. */
bool ptick_patterns_select(const ptick_patterns *patterns, const char *shown_name,
                           const struct ptick_object_name *object);
