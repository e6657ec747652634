/* dwarf_files.h: opening a file's DWARF. A distribution's is compressed, and libdw unpacks all of
 * it each time: a tenth of a second for libc. Not for threads. */
#pragma once

#include <elfutils/libdw.h>

/* NULL if there is none, or `path` is NULL. */
Dwarf *ptick_dwarf_open(const char *path);
void ptick_dwarf_close(Dwarf *dwarf);

/* Between these two, the first few files that are opened stay open for whoever asks next. */
void ptick_dwarf_begin_sharing(void);
void ptick_dwarf_end_sharing(void);
