/* names.h: the spellings of one function's name. */
#pragma once

#include <stdbool.h>

#include "core/text.h"

/* Demangling is slow, so it happens on first need. Zero the struct once and reuse it. */
struct ptick_names {
    const char *symbol; /* borrowed */
    bool expanded;
    struct ptick_text shown; /* ns::Type<int>::method(char const*) const */
    struct ptick_text plain; /* ns::Type<int>::method */
    struct ptick_text bare;  /* ns::Type::method */
};

/* Start over with a symbol as a symbol table has it: perhaps mangled, perhaps with a version
 * ("@GLIBC_2.2.5") or a clone's suffix (".isra.0"). */
void ptick_names_set(struct ptick_names *names, const char *symbol);
void ptick_names_fini(struct ptick_names *names);

/* The name for reports: demangled (C++ with its parameters but no return type, Rust without its
 * hash), with no version. A clone has the name of its original, since a call of it is a call of
 * that function. Pieces of a function (".part.0", ".cold") keep their suffix. */
const char *ptick_names_shown(struct ptick_names *names);
