/* dynamic.h: the dynamic section of a loaded object.
 *
 * This stands in for dlsym, which takes the loader's lock, allocates and changes dlerror(). It is
 * safe anywhere, even before libc has started. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dynamic {
    uintptr_t base;
    const Elf64_Sym *symbols;
    const char *strings;
    const char *soname; /* optional */
    const uint32_t *gnu_hash, *hash;
    const uint16_t *versions;
    const Elf64_Rela *relocations, *plt_relocations;
    size_t relocation_count, plt_relocation_count;
    Elf64_Dyn *plt_relocations_entry; /* DT_JMPREL */
    const uintptr_t *plt_got;
    bool has_constructors;
};

/* `entries` may be NULL. */
void ptick_dynamic_read(struct dynamic *dynamic, uintptr_t base, Elf64_Dyn *entries);

/* The object's definition of a name, in its default version if there is one; or NULL. */
const Elf64_Sym *ptick_dynamic_find(const struct dynamic *dynamic, const char *name);

bool ptick_dynamic_is_ifunc(const struct dynamic *dynamic, const char *name);

/* Whether the object refers to a name that it does not define. */
bool ptick_dynamic_imports(const struct dynamic *dynamic, const char *name);

/* dlsym(RTLD_NEXT, name) for libptick.so, for a function that is no IFUNC. */
void *ptick_dynamic_next(const char *name);

/* The same for a function that libptick.so stands in front of, looked up once. */
#define PTICK_NEXT(name)                                                                           \
    ({                                                                                             \
        static __typeof__(name) *_Atomic next;                                                     \
        if (!next)                                                                                 \
            next = ptick_dynamic_next(#name);                                                      \
        (__typeof__(name) *)next;                                                                  \
    })
