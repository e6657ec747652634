#include "tools/common/dwarf_files.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/array.h"

#define MOST_SHARED 8 /* each may hold hundreds of megabytes */

struct dwarf_file {
    Dwarf *dwarf;
    int descriptor;
    char *shared_path; /* NULL if it has one user */
};

static PTICK_ARRAY(struct dwarf_file) files;
static size_t room_to_share;

Dwarf *ptick_dwarf_open(const char *path) {
    if (!path)
        return NULL;
    PTICK_EACH (file, &files)
        if (file->shared_path && strcmp(file->shared_path, path) == 0)
            return file->dwarf;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    if (!dwarf) {
        close(descriptor);
        return NULL;
    }
    *PTICK_PUSH(&files) =
        (struct dwarf_file){dwarf, descriptor, room_to_share ? ptick_strdup(path) : NULL};
    room_to_share -= room_to_share > 0;
    return dwarf;
}

/* The last file takes its place. */
static void drop(struct dwarf_file *file) {
    dwarf_end(file->dwarf);
    close(file->descriptor);
    ptick_free(file->shared_path);
    *file = files.items[--files.count];
}

void ptick_dwarf_close(Dwarf *dwarf) {
    for (size_t i = files.count; i--;)
        if (files.items[i].dwarf == dwarf && !files.items[i].shared_path)
            drop(&files.items[i]);
}

void ptick_dwarf_begin_sharing(void) {
    room_to_share = MOST_SHARED;
}

void ptick_dwarf_end_sharing(void) {
    room_to_share = 0;
    for (size_t i = files.count; i--;)
        if (files.items[i].shared_path)
            drop(&files.items[i]);
}
