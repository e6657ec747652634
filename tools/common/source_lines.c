/* An address leads to its compilation unit, that to the line and the function, and the function's
 * nested entries to the inlined calls around the address. The line table knows only the innermost
 * place; each inlined call tells where it stands in the function around it. */
#include "tools/common/source_lines.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>

#include "core/base/intern.h"
#include "core/elf/names.h"
#include "tools/common/dwarf_files.h"

#define DEEPEST 64 /* inlined calls within each other */

/* A stretch of code, and the function or the compilation unit that it belongs to. */
struct stretch {
    Dwarf_Addr start, end;
    Dwarf_Die die;
};

typedef PTICK_ARRAY(struct stretch) stretches;

struct ptick_source_lines {
    Dwarf *dwarf;
    stretches units;     /* libdw's own index needs .debug_aranges, which clang leaves out */
    stretches functions; /* of the unit that was last looked into */
    const struct stretch *unit;
    struct ptick_names names;
};

static void add_stretches(stretches *list, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start && start < end) /* what the linker discarded is left at 0 */
            *PTICK_PUSH(list) = (struct stretch){start, end, *die};
    }
}

static int by_start(const void *left, const void *right, void *context) {
    const struct stretch *a = left, *b = right;
    (void)context;
    return PTICK_ORDER(a->start, b->start);
}

static int locate(const void *address, const void *item) {
    const struct stretch *stretch = item;
    Dwarf_Addr at = *(const Dwarf_Addr *)address;
    return (at >= stretch->end) - (at < stretch->start);
}

static struct stretch *find_stretch(const stretches *list, Dwarf_Addr address) {
    return list->count ? bsearch(&address, list->items, list->count, sizeof *list->items, locate)
                       : NULL;
}

struct ptick_source_lines *ptick_source_lines_open(const char *path) {
    struct ptick_source_lines *lines = ptick_alloc(sizeof *lines);
    lines->dwarf = ptick_dwarf_open(path);
    Dwarf_Die die, split; /* with -gsplit-dwarf the functions are in a file of their own */
    uint8_t type;
    for (Dwarf_CU *unit = NULL; lines->dwarf && dwarf_get_units(lines->dwarf, unit, &unit, NULL,
                                                                &type, &die, &split) == 0;) {
        size_t first = lines->units.count;
        add_stretches(&lines->units, &die);
        while (type == DW_UT_skeleton && split.addr && first < lines->units.count)
            lines->units.items[first++].die = split;
    }
    PTICK_SORT(&lines->units, by_start, NULL);
    if (lines->units.count)
        return lines;
    ptick_source_lines_close(lines);
    return NULL;
}

void ptick_source_lines_close(struct ptick_source_lines *lines) {
    if (!lines)
        return;
    ptick_dwarf_close(lines->dwarf);
    PTICK_CLEAR(&lines->units);
    PTICK_CLEAR(&lines->functions);
    ptick_names_fini(&lines->names);
    ptick_free(lines);
}

static int add_function(Dwarf_Die *die, void *functions) {
    add_stretches(functions, die);
    return DWARF_CB_OK;
}

static struct stretch *find_function(struct ptick_source_lines *lines, struct stretch *unit,
                                     Dwarf_Addr address) {
    if (!lines->unit || lines->unit->die.addr != unit->die.addr) {
        lines->unit = unit;
        lines->functions.count = 0;
        dwarf_getfuncs(&unit->die, add_function, &lines->functions, 0);
        PTICK_SORT(&lines->functions, by_start, NULL);
    }
    return find_stretch(&lines->functions, address);
}

/* The function, then each inlined call within it that holds the address. */
static size_t find_scopes(Dwarf_Die die, Dwarf_Addr address, Dwarf_Die *scopes) {
    size_t count = 0;
    scopes[count++] = die;
    for (int status = dwarf_child(&die, &die); status == 0 && count < DEEPEST;) {
        if (dwarf_haspc(&die, address) <= 0) {
            status = dwarf_siblingof(&die, &die);
            continue;
        }
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            scopes[count++] = die;
        status = dwarf_child(&die, &die);
    }
    return count;
}

static char *function_name(struct ptick_source_lines *lines, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!name || !ptick_symbol_is_mangled(name))
        return ptick_strdup(dwarf_diename(die));
    ptick_names_set(&lines->names, name);
    return ptick_strdup(ptick_names_shown(&lines->names));
}

/* Where an inlined call stands in its caller. */
static void find_call(Dwarf_Die *unit, Dwarf_Die *call, const char **file, int *line) {
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word index, number;
    bool known = dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
                 dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) == 0 &&
                 dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0;
    *file = known ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
    *line = known ? (int)number : 0;
}

static bool is_marker_header(const char *path) {
    const char *name = basename(path);
    return strcmp(name, "ptick.h") == 0 || ptick_starts_with(name, "Kokkos_") ||
           ptick_starts_with(name, "KokkosExp_") || strstr(path, "nvtx3/");
}

/* A marker's call is made by inlined functions of its header, where nobody wants to be sent. */
static void drop_marker_frames(struct ptick_location *location) {
    struct ptick_source_frame *frames = location->frames.items;
    while (location->frames.count > 1 && frames->file && is_marker_header(frames->file)) {
        ptick_free(frames->function);
        ptick_free(frames->file);
        memmove(frames, frames + 1, --location->frames.count * sizeof *frames);
    }
}

void ptick_source_lines_find(struct ptick_source_lines *lines, uint64_t address,
                             struct ptick_location *location) {
    struct stretch *unit = find_stretch(&lines->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    if (!row)
        return;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    dwarf_lineno(row, &line);
    Dwarf_Die scopes[DEEPEST];
    struct stretch *function = find_function(lines, unit, address);
    size_t count = function ? find_scopes(function->die, address, scopes) : 0;
    if (!count)
        *PTICK_PUSH(&location->frames) =
            (struct ptick_source_frame){NULL, ptick_strdup(file), (uint32_t)line};
    while (count--) {
        *PTICK_PUSH(&location->frames) = (struct ptick_source_frame){
            function_name(lines, &scopes[count]), ptick_strdup(file), (uint32_t)line};
        find_call(&unit->die, &scopes[count], &file, &line);
    }
    drop_marker_frames(location);
}

/* dwarf_decl_file takes DWARF 5's file 0 for none. The entry may be in another unit than `die`. */
static const char *file_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word index;
    bool known =
        dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) == 0 &&
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_getsrcfiles(&unit, &files, NULL) == 0;
    return known ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
}

/* Where a function is defined. One that the compiler made, as of a lambda, has only its code's
 * first line to go by. */
static const char *find_definition(Dwarf_Die *unit, Dwarf_Die *function, int *line) {
    const char *file = file_of(function);
    if (file && dwarf_decl_line(function, line) == 0)
        return file;
    Dwarf_Addr base, start, end;
    Dwarf_Line *row = dwarf_tag(function) == DW_TAG_subprogram &&
                              dwarf_ranges(function, 0, &base, &start, &end) > 0
                          ? dwarf_getsrc_die(unit, start)
                          : NULL;
    return row && dwarf_lineno(row, line) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
}

/* A path in DWARF may be relative to where the compiler ran. For ptick_free. */
static char *absolute(Dwarf_Die *unit, const char *file) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return file[0] != '/' && folder && folder[0] == '/' ? ptick_format("%s/%s", folder, file)
                                                        : ptick_strdup(file);
}

bool ptick_source_lines_definition(struct ptick_source_lines *lines, uint64_t address,
                                   struct ptick_source_frame *place) {
    struct stretch *unit = find_stretch(&lines->units, address);
    struct stretch *function = unit ? find_function(lines, unit, address) : NULL;
    int line = 0;
    const char *file = function ? find_definition(&unit->die, &function->die, &line) : NULL;
    if (file)
        *place = (struct ptick_source_frame){NULL, absolute(&unit->die, file), (uint32_t)line};
    return file;
}

/* ---- From a line to its function ---- */

struct question {
    struct ptick_source_lines *lines;
    struct stretch *unit;
    const char *file_name;
    int line;
};

static bool ends_path(const char *path, const char *end) {
    size_t length = strlen(path), tail = strlen(end);
    return length >= tail && strcmp(path + length - tail, end) == 0 &&
           (length == tail || path[length - tail - 1] == '/');
}

static bool is_the_file(const struct question *question, const char *path) {
    if (!path || strcmp(basename(path), basename(question->file_name)) != 0)
        return false;
    char *whole = absolute(&question->unit->die, path);
    char *real = realpath(whole, NULL), *wanted = realpath(question->file_name, NULL);
    bool same = ends_path(whole, question->file_name) || (real && wanted && !strcmp(real, wanted));
    free(wanted);
    free(real);
    ptick_free(whole);
    return same;
}

/* The addresses of the first line from the wanted one on that has code. Returns that line. */
static int find_rows(const struct question *question, stretches *found, bool *has_file) {
    Dwarf_Lines *rows;
    size_t count = 0;
    int best = INT_MAX;
    dwarf_getsrclines(&question->unit->die, &rows, &count);
    const char *last_path = NULL;
    bool matches = false;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        const char *path = dwarf_linesrc(row, NULL, NULL);
        if (path != last_path)
            *has_file |= matches = is_the_file(question, last_path = path);
        int line;
        bool is_past_end = false;
        dwarf_lineendsequence(row, &is_past_end);
        if (!matches || is_past_end || dwarf_lineno(row, &line) != 0 || line < question->line ||
            line > best)
            continue;
        if (line < best)
            found->count = 0;
        best = line;
        dwarf_lineaddr(row, &PTICK_PUSH(found)->start);
    }
    return best;
}

/* The line's code may have moved among that of callers and callees, which are defined earlier or
 * later. Its own function is the last that starts at or before it. An inlined lambda counts as part
 * of the function around it. Returns where it starts, or 0. */
static int choose_function(const struct question *question, const stretches *rows, int code_line,
                           const char **identifier) {
    int best = 0;
    const char *chosen = NULL;
    PTICK_EACH (row, rows) {
        struct stretch *function = find_function(question->lines, question->unit, row->start);
        Dwarf_Die scopes[DEEPEST];
        for (size_t i = function ? find_scopes(function->die, row->start, scopes) : 0; i--;) {
            int line = 0;
            const char *file = find_definition(&question->unit->die, &scopes[i], &line);
            const char *name = dwarf_diename(&scopes[i]);
            bool is_lambda = name && (ptick_starts_with(name, "operator()") || name[0] == '{');
            if (name && line > best && line <= code_line && !(i && is_lambda) &&
                is_the_file(question, file)) {
                best = line;
                chosen = name;
            }
        }
    }
    if (!best || best > question->line) /* the line lies between two functions */
        return 0;
    *identifier = chosen;
    return best;
}

/* All copies and instantiations start on the same line. */
static void add_entries(const struct question *question, int start,
                        struct ptick_source_function *found) {
    PTICK_EACH (function, &question->lines->functions) {
        int line = 0;
        const char *file = find_definition(&question->unit->die, &function->die, &line);
        if (line == start && is_the_file(question, file))
            *PTICK_PUSH(&found->entries) = function->start;
    }
}

/* Clang's -gline-tables-only describes no function that has nothing inlined. */
static void add_undescribed(const struct question *question, const stretches *rows,
                            struct ptick_source_function *found) {
    PTICK_EACH (row, rows)
        if (row->start && !find_function(question->lines, question->unit, row->start))
            *PTICK_PUSH(&found->entries) = row->start;
}

void ptick_source_lines_function(struct ptick_source_lines *lines, const char *file_name,
                                 uint32_t line, struct ptick_source_function *found) {
    struct ptick_intern seen = {0};
    stretches rows = {0};
    int first_start = 0;
    PTICK_EACH (unit, &lines->units) {
        if (!ptick_intern(&seen, &unit->die.addr, sizeof unit->die.addr, &(uint32_t){0}))
            continue;
        struct question question = {lines, unit, file_name, (int)line};
        rows.count = 0;
        int code_line = find_rows(&question, &rows, &found->has_file);
        int start = choose_function(&question, &rows, code_line, &found->identifier);
        if (!start && code_line == (int)line)
            add_undescribed(&question, &rows, found);
        if (!start)
            continue;
        found->is_ambiguous |= first_start && start != first_start;
        first_start = start;
        add_entries(&question, start, found);
    }
    PTICK_CLEAR(&rows);
    ptick_intern_fini(&seen);
}
