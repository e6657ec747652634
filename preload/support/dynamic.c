#include "preload/support/dynamic.h"

#include <link.h>

#include "preload/support/bytes.h"

#define VERSION_HIDDEN 0x8000

void ptick_dynamic_read(struct dynamic *dynamic, uintptr_t base, Elf64_Dyn *entries) {
    *dynamic = (struct dynamic){.base = base};
    size_t soname = 0, relative_count = 0;
    for (Elf64_Dyn *entry = entries; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_val;
        /* The loader has added the base already, unless the section is read-only. */
        const void *address = (const void *)(value < base ? value + base : value);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            dynamic->symbols = address;
            break;
        case DT_STRTAB:
            dynamic->strings = address;
            break;
        case DT_SONAME:
            soname = value;
            break;
        case DT_GNU_HASH:
            dynamic->gnu_hash = address;
            break;
        case DT_HASH:
            dynamic->hash = address;
            break;
        case DT_VERSYM:
            dynamic->versions = address;
            break;
        case DT_RELA:
            dynamic->relocations = address;
            break;
        case DT_RELASZ:
            dynamic->relocation_count = value / sizeof(Elf64_Rela);
            break;
        case DT_RELACOUNT:
            relative_count = value;
            break;
        case DT_JMPREL:
            dynamic->plt_relocations = address;
            dynamic->plt_relocations_entry = entry;
            break;
        case DT_PLTRELSZ:
            dynamic->plt_relocation_count = value / sizeof(Elf64_Rela);
            break;
        case DT_PLTGOT:
            dynamic->plt_got = address;
            break;
        case DT_INIT:
        case DT_INIT_ARRAY:
            dynamic->has_constructors = true;
            break;
        default:
            break;
        }
    }
    if (soname && dynamic->strings)
        dynamic->soname = dynamic->strings + soname;
    if (dynamic->relocations && relative_count <= dynamic->relocation_count) {
        dynamic->relocations += relative_count; /* they come first, and name nothing */
        dynamic->relocation_count -= relative_count;
    }
}

/* Returns whether the search is over. */
static bool consider(const struct dynamic *dynamic, uint32_t index, const char *name,
                     const Elf64_Sym **found) {
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || !ptick_equal(dynamic->strings + symbol->st_name, name))
        return false;
    *found = symbol;
    return !dynamic->versions || !(dynamic->versions[index] & VERSION_HIDDEN);
}

static const Elf64_Sym *find_by_gnu_hash(const struct dynamic *dynamic, const char *name) {
    const uint32_t *header = dynamic->gnu_hash;
    uint32_t bucket_count = header[0], first_symbol = header[1], hash = 5381;
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2], *chains = buckets + bucket_count;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    const Elf64_Sym *found = NULL;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; index && index >= first_symbol; index++) {
        uint32_t link = chains[index - first_symbol];
        if (((link | 1) == (hash | 1) && consider(dynamic, index, name, &found)) || link & 1)
            break;
    }
    return found;
}

static const Elf64_Sym *find_by_elf_hash(const struct dynamic *dynamic, const char *name) {
    uint32_t bucket_count = dynamic->hash[0], hash = 0;
    const uint32_t *buckets = dynamic->hash + 2, *chains = buckets + bucket_count;
    for (const char *next = name; *next; next++) {
        hash = (hash << 4) + (unsigned char)*next;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const Elf64_Sym *found = NULL;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !consider(dynamic, index, name, &found))
        index = chains[index];
    return found;
}

const Elf64_Sym *ptick_dynamic_find(const struct dynamic *dynamic, const char *name) {
    if (!dynamic->symbols || !dynamic->strings)
        return NULL;
    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name);
    return dynamic->hash ? find_by_elf_hash(dynamic, name) : NULL;
}

bool ptick_dynamic_imports(const struct dynamic *dynamic, const char *name) {
    /* With a GNU hash table, undefined symbols come before those that it covers. */
    uint32_t count = dynamic->gnu_hash ? dynamic->gnu_hash[1]
                     : dynamic->hash   ? dynamic->hash[1]
                                       : 0;
    for (uint32_t i = 1; i < count; i++)
        if (dynamic->symbols[i].st_shndx == SHN_UNDEF &&
            ptick_equal(dynamic->strings + dynamic->symbols[i].st_name, name))
            return true;
    return false;
}

/* Only objects that came with the program lie between us and libc, so the list holds still. */
void *ptick_dynamic_next(const char *name) {
    bool past_us = false;
    void *earlier = NULL; /* for when libptick.so was loaded after libc */
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC) {
            past_us = true;
            continue;
        }
        struct dynamic dynamic;
        ptick_dynamic_read(&dynamic, map->l_addr, map->l_ld);
        const Elf64_Sym *symbol = ptick_dynamic_find(&dynamic, name);
        if (symbol && past_us)
            return (void *)(map->l_addr + symbol->st_value);
        if (symbol)
            earlier = (void *)(map->l_addr + symbol->st_value);
    }
    return earlier;
}
