/* GCC tells its runtime only the address of a construct's body, and the preload reads no DWARF. See
 * preload/openmp/constructs.c. */
#include "tools/common/construct_names.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/ascii.h"
#include "core/base/intern.h"
#include "tools/common/dwarf_files.h"

/* Each place is looked up once, however many processes have it. */
struct places {
    ptick_debug_path_fn *find;
    struct ptick_intern numbers;
    PTICK_ARRAY(char *) lines; /* "FILE:LINE", or NULL */
};

/* The first row at a function's address is where it begins, which for a body is the directive.
 * Later rows at that address are of its first statements. */
static char *first_line_in(Dwarf_Die *unit, uint64_t address) {
    Dwarf_Lines *lines;
    size_t count = 0;
    dwarf_getsrclines(unit, &lines, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        const char *file = dwarf_linesrc(line, NULL, NULL);
        Dwarf_Addr at;
        bool is_end;
        int number;
        if (file && !dwarf_lineaddr(line, &at) && at == address &&
            !dwarf_lineendsequence(line, &is_end) && !is_end && !dwarf_lineno(line, &number) &&
            number)
            return ptick_format("%s:%d", basename(file), number);
    }
    return NULL;
}

static char *line_at(const char *path, uint64_t address) {
    Dwarf *dwarf = ptick_dwarf_open(path);
    char *found = NULL;
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf && !found && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
        if (dwarf_haspc(&root, address) > 0)
            found = first_line_in(&root, address);
    ptick_dwarf_close(dwarf);
    return found;
}

static const char *look_up(struct places *places, const struct ptick_record *record,
                           const struct ptick_object *object, uint64_t address) {
    char *key =
        ptick_format("%s %s %lx", object->build_id ? object->build_id : "", object->path, address);
    uint32_t number;
    if (ptick_intern_string(&places->numbers, key, &number)) {
        char *path = places->find(record, object);
        *PTICK_PUSH(&places->lines) = line_at(path, address);
        ptick_free(path);
    }
    ptick_free(key);
    return places->lines.items[number];
}

static void complete(struct places *places, const struct ptick_record *record,
                     struct ptick_probe *probe) {
    const char *category = probe->labels[PTICK_LABEL_CATEGORY], *plus = strrchr(probe->name, '+');
    if (!category || strcmp(category, "omp") != 0 || !plus || !ptick_starts_with(plus, "+0x"))
        return;
    char *rest;
    uint64_t address = strtoull(plus + 1, &rest, 16);
    PTICK_EACH (object, &record->objects) {
        const char *file_name = basename(object->path), *line;
        size_t length = strlen(file_name), before = (size_t)(plus - probe->name);
        if (*rest != ')' || length >= before || probe->name[before - length - 1] != '(' ||
            memcmp(plus - length, file_name, length) != 0 ||
            !(line = look_up(places, record, object, address)))
            continue;
        char *name = ptick_format("%.*s%s%s", (int)(before - length), probe->name, line, rest);
        ptick_free(probe->name);
        probe->name = name;
        return;
    }
}

void ptick_construct_names_complete(struct ptick_profile *profile, ptick_debug_path_fn *find) {
    struct places places = {find};
    PTICK_EACH (record, &profile->records)
        PTICK_EACH (probe, &record->probes)
            complete(&places, record, probe);
    PTICK_EACH (timeline, &profile->timelines)
        PTICK_EACH (probe, &timeline->probes)
            complete(&places, timeline, probe);
    PTICK_EACH (line, &places.lines)
        ptick_free(*line);
    PTICK_CLEAR(&places.lines);
    ptick_intern_fini(&places.numbers);
}
