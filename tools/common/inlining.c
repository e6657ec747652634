/* DWARF knows a function by its place in the source, and a probe by a symbol. The two differ for
 * aliases and for C++'s static functions, so they are joined by the address of the function's own
 * code: one walk counts the inlined copies of each source function, and notes where its code is. */
#include "tools/common/inlining.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/base/intern.h"
#include "tools/common/dwarf_files.h"
#include "tools/common/object_file.h"

#define DEEPEST 256 /* entries within each other */
#define NO_FUNCTION UINT32_MAX

/* A number for each distinct key, and a count for each number. */
struct counts {
    struct ptick_intern numbers;
    PTICK_ARRAY(uint32_t) sites;
};

struct code {
    Dwarf_Addr address;
    uint32_t function;
};

/* What one file has told. */
struct answers {
    struct counts by_shown_name;
    ptick_strings names;         /* of the source's functions that have copies; perhaps mangled */
    PTICK_ARRAY(uint32_t) sites; /* of each of those */
};

struct walk {
    struct counts functions;          /* of the source */
    PTICK_ARRAY(Dwarf_Die) dies;      /* one for each of those */
    struct ptick_intern declarations; /* the entries that are in `scopes` */
    ptick_strings scopes;
    PTICK_ARRAY(struct code) codes;
    struct ptick_text key;
    struct ptick_text scope; /* "ns::Type::" around the entry in hand */
};

static uint32_t number_of(struct counts *counts, const char *key) {
    uint32_t number;
    if (ptick_intern_string(&counts->numbers, key, &number))
        *PTICK_PUSH(&counts->sites) = 0;
    return number;
}

static Dwarf_Word number_in(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/* Each compilation unit describes a function from a header again, so it is known by its mangled
 * name, or else by its name and line. */
static uint32_t function_of(struct walk *walk, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    const char *key = name;
    if (!name) {
        if (!(name = dwarf_diename(die)))
            return NO_FUNCTION;
        walk->key.length = 0;
        ptick_text_printf(&walk->key, "%s:%lu", name, number_in(die, DW_AT_decl_line));
        key = walk->key.data;
    }
    uint32_t number = number_of(&walk->functions, key);
    if (number == walk->dies.count)
        *PTICK_PUSH(&walk->dies) = *die;
    return number;
}

/* gcc splits a function in two, and often inlines the second part back into the first. DWARF then
 * shows the function inlined in itself, where it is declared, though no call is lost. */
static bool is_own_part(Dwarf_Die *copy) {
    return number_in(copy, DW_AT_call_line) == number_in(copy, DW_AT_decl_line) &&
           number_in(copy, DW_AT_call_column) == number_in(copy, DW_AT_decl_column);
}

/* Note where a function's code is. Returns NO_FUNCTION if it has none: it is only a description, or
 * a duplicate that the linker discarded, and left at address 0. */
static uint32_t add_code(struct walk *walk, Dwarf_Die *die) {
    uint32_t function = NO_FUNCTION;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (!start || start >= end)
            continue;
        function = function_of(walk, die);
        *PTICK_PUSH(&walk->codes) = (struct code){start, function};
    }
    return function;
}

/* gcc gives no mangled name to a C++ function with internal linkage, so its scopes are noted where
 * it is declared. */
static void note_scope(struct walk *walk, Dwarf_Die *die) {
    if (walk->scope.length && dwarf_hasattr(die, DW_AT_name) &&
        !dwarf_hasattr(die, DW_AT_linkage_name) && !dwarf_hasattr(die, DW_AT_external)) {
        uint32_t number;
        if (ptick_intern(&walk->declarations, &die->addr, sizeof die->addr, &number))
            *PTICK_PUSH(&walk->scopes) = ptick_strdup(walk->scope.data);
    }
}

static void enter_scope(struct walk *walk, Dwarf_Die *die) {
    if (dwarf_diename(die))
        ptick_text_printf(&walk->scope, "%s::", dwarf_diename(die));
}

/* Once all are walked: the name of a function whose entry is `die`, with its scopes. */
static char *scoped_name(struct walk *walk, Dwarf_Die die) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
    if (name)
        return ptick_strdup(name);
    for (int hops = 0; hops < 4 && !dwarf_hasattr(&die, DW_AT_name); hops++)
        if (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
            dwarf_attr(&die, DW_AT_specification, &attribute))
            dwarf_formref_die(&attribute, &die);
    uint32_t number;
    if (ptick_intern(&walk->declarations, &die.addr, sizeof die.addr, &number))
        ptick_strings_add(&walk->scopes, "");
    name = dwarf_diename(&die);
    return ptick_format("%s%s", walk->scopes.items[number], name ? name : "");
}

/* `host` is the function whose code `parent` describes. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t host, unsigned depth) {
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); status == 0 && depth < DEEPEST;
         status = dwarf_siblingof(&die, &die)) {
        uint32_t function = host;
        size_t outer = walk->scope.length;
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            note_scope(walk, &die);
            function = add_code(walk, &die);
            break;
        case DW_TAG_inlined_subroutine:
            function = host == NO_FUNCTION ? host : function_of(walk, &die);
            if (function != NO_FUNCTION && !(function == host && is_own_part(&die)))
                walk->functions.sites.items[function]++;
            break;
        case DW_TAG_lexical_block:
            break;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type: /* the code of a lambda, or of a method in Rust, is in its type */
        case DW_TAG_structure_type:
            enter_scope(walk, &die);
            break;
        default:
            continue;
        }
        walk_children(walk, &die, function, depth + 1);
        if (walk->scope.length > outer)
            walk->scope.data[walk->scope.length = outer] = '\0';
    }
}

static void walk_file(struct walk *walk, const char *path, struct answers *answers) {
    Dwarf *dwarf = ptick_dwarf_open(path);
    Dwarf_Die top, split; /* with -gsplit-dwarf the entries are in a file of their own */
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split) == 0;)
        walk_children(walk, type == DW_UT_skeleton && split.addr ? &split : &top, NO_FUNCTION, 0);
    for (size_t i = 0; i < walk->dies.count; i++) {
        if (walk->functions.sites.items[i]) {
            *PTICK_PUSH(&answers->names) = scoped_name(walk, walk->dies.items[i]);
            *PTICK_PUSH(&answers->sites) = walk->functions.sites.items[i];
        }
    }
    ptick_dwarf_close(dwarf);
}

static int by_address(const void *left, const void *right) {
    const struct code *a = left, *b = right;
    return PTICK_ORDER(a->address, b->address);
}

/* A name may have several symbols: clones of one function, or static functions of several files. */
static void count_by_name(struct counts *result, struct walk *walk,
                          const ptick_elf_functions *symbols) {
    struct ptick_intern counted = {0};
    struct ptick_names names = {0};
    qsort(walk->codes.items, walk->codes.count, sizeof(struct code), by_address);
    PTICK_EACH (symbol, symbols) {
        const struct code *code = bsearch(&(struct code){symbol->address}, walk->codes.items,
                                          walk->codes.count, sizeof *code, by_address);
        if (!code || code->function == NO_FUNCTION ||
            !walk->functions.sites.items[code->function] || ptick_symbol_split(symbol->name).piece)
            continue;
        ptick_names_set(&names, symbol->name);
        uint32_t pair[] = {number_of(result, ptick_names_shown(&names)), code->function}, unused;
        if (ptick_intern(&counted, pair, sizeof pair, &unused))
            result->sites.items[pair[0]] += walk->functions.sites.items[code->function];
    }
    ptick_names_fini(&names);
    ptick_intern_fini(&counted);
}

static void read_object(struct answers *answers, const char *path) {
    struct ptick_object_file file;
    if (ptick_object_file_open(&file, path) < 0)
        return;
    struct walk walk = {0};
    if (file.dwarf_path)
        walk_file(&walk, file.dwarf_path, answers);
    if (walk.codes.count)
        count_by_name(&answers->by_shown_name, &walk, &file.functions);
    ptick_intern_fini(&walk.functions.numbers);
    PTICK_CLEAR(&walk.functions.sites);
    PTICK_CLEAR(&walk.dies);
    ptick_intern_fini(&walk.declarations);
    ptick_strings_fini(&walk.scopes);
    ptick_text_fini(&walk.scope);
    PTICK_CLEAR(&walk.codes);
    ptick_text_fini(&walk.key);
    ptick_object_file_close(&file);
}

/* NULL if the file is gone. */
static struct answers *answers_of(const char *path) {
    static struct ptick_intern versions; /* of files; each has its answers at its number */
    static PTICK_ARRAY(struct answers) known;
    struct stat status;
    if (stat(path, &status) < 0)
        return NULL;
    uint64_t version[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                          (uint64_t)status.st_ctim.tv_nsec};
    uint32_t index;
    if (ptick_intern(&versions, version, sizeof version, &index))
        read_object(PTICK_PUSH(&known), path);
    return &known.items[index];
}

uint32_t ptick_inlined_sites(const char *path, const char *name) {
    struct answers *answers = answers_of(path);
    if (!answers)
        return 0;
    uint32_t number = number_of(&answers->by_shown_name, name);
    return answers->by_shown_name.sites.items[number];
}

uint32_t ptick_inlined_sites_matching(const char *path, const struct ptick_pattern *pattern) {
    const struct answers *answers = answers_of(path);
    struct ptick_names names = {0};
    uint32_t sites = 0;
    for (size_t i = 0; answers && i < answers->names.count; i++) {
        ptick_names_set(&names, answers->names.items[i]);
        if (!ptick_symbol_is_mangled(names.symbol))
            ptick_names_expand(&names);
        if (ptick_pattern_match_name(pattern, &names))
            sites += answers->sites.items[i];
    }
    ptick_names_fini(&names);
    return sites;
}
