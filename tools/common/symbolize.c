/* Locations are taken object by object, so each file is read once however many records name it.
 * A file is used only if it is provably the build that ran: a wrong name is worse than none. */
#include "tools/common/symbolize.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/system.h"
#include "core/base/intern.h"
#include "core/profile/naming.h"
#include "tools/common/construct_names.h"
#include "tools/common/debug_files.h"
#include "tools/common/dwarf_files.h"
#include "tools/common/inlining.h"
#include "tools/common/object_file.h"
#include "tools/common/source_lines.h"
#include "tools/common/variables.h"

struct request {
    struct ptick_location *location;
    uint64_t offset;
    bool wants_lines;
    bool is_variable; /* the address of a lock, and not a return address */
};

/* One build of one file. */
struct build {
    const struct ptick_object *object;
    const struct ptick_record *record; /* the earliest that loaded it */
    pid_t pid;                         /* of the first in the profile that did */
    PTICK_ARRAY(struct request) requests;
    bool is_automatic; /* a run under --auto has loaded it */
    bool checked;
    char *path; /* once that is set: of a file that is this build, or NULL */
};

struct builds {
    struct ptick_intern numbers;
    PTICK_ARRAY(struct build) list;
};

struct symbols {
    struct ptick_object_file file;
    struct ptick_names names;
    struct ptick_source_lines *lines;
};

static uint32_t find_build(struct builds *builds, const struct ptick_record *record,
                           const struct ptick_object *object) {
    /* Without a build id, two sessions may have run different builds from the same path. */
    char *key = object->build_id ? ptick_format("%s %s", object->build_id, object->path)
                                 : ptick_format("-%lx %s", record->session, object->path);
    uint32_t number;
    if (ptick_intern_string(&builds->numbers, key, &number))
        *PTICK_PUSH(&builds->list) = (struct build){object, record, record->pid};
    else if (record->start_ns < builds->list.items[number].record->start_ns)
        builds->list.items[number].record = record;
    ptick_free(key);
    return number;
}

static void mark_cause(const struct ptick_cause *cause, bool *marks) {
    PTICK_EACH (location, &cause->frames)
        marks[*location] = true;
}

static void mark_why(const struct ptick_why *why, bool *marks) {
    PTICK_EACH (cause, &why->causes)
        mark_cause(cause, marks);
}

static void mark_locations(const ptick_slow_calls *calls, bool *marks) {
    PTICK_EACH (call, calls) {
        if (call->site != PTICK_NONE)
            marks[call->site] = true;
        PTICK_EACH (location, &call->stack)
            marks[*location] = true;
        mark_why(&call->why, marks);
    }
}

static void mark_route(const ptick_route *route, bool *marks) {
    PTICK_EACH (location, route)
        marks[*location] = true;
}

static void mark_locks(const ptick_contended_locks *locks, bool *marks, bool *variables) {
    PTICK_EACH (lock, locks) {
        if (lock->variable != PTICK_NONE)
            variables[lock->variable] = true;
        mark_route(&lock->first, marks);
        PTICK_EACH (party, &lock->waiters)
            mark_route(&party->route, marks);
        PTICK_EACH (party, &lock->holders)
            mark_route(&party->route, marks);
    }
}

static void gather(struct builds *builds, const struct ptick_record *record) {
    bool *slow = ptick_alloc(record->locations.count * sizeof *slow);
    bool *variables = ptick_alloc(record->locations.count * sizeof *variables);
    mark_locks(&record->locks, slow, variables);
    mark_locations(&record->slow_calls, slow);
    mark_locations(&record->misses, slow);
    PTICK_EACH (interval, &record->intervals)
        mark_locations(&interval->slow_calls, slow);
    PTICK_EACH (tail, &record->tails)
        mark_why(&tail->why, slow);
    PTICK_EACH (call, &record->open_calls) {
        mark_cause(&call->doing, slow);
        mark_why(&call->why, slow);
    }
    uint32_t *numbers = ptick_alloc(record->objects.count * sizeof *numbers);
    for (size_t i = 0; i < record->objects.count; i++)
        numbers[i] = find_build(builds, record, &record->objects.items[i]);
    for (size_t i = 0; i < record->objects.count && ptick_record_is_automatic(record); i++)
        builds->list.items[numbers[i]].is_automatic = true;
    PTICK_EACH (location, &record->locations) {
        if (!location->frames.count && location->object != PTICK_NONE && location->offset)
            *PTICK_PUSH(&builds->list.items[numbers[location->object]].requests) = (struct request){
                location, location->offset, slow[location - record->locations.items],
                variables[location - record->locations.items]};
    }
    ptick_free(numbers);
    ptick_free(slow);
    ptick_free(variables);
}

/* For a file without a build id: it is on the same host, and no newer than the run. */
static bool unchanged_since_run(const struct build *build) {
    struct stat status;
    char host[HOST_NAME_MAX + 1] = "";
    if (stat(build->object->path, &status) < 0 || gethostname(host, sizeof host - 1) < 0)
        return false;
    uint64_t changed_ns =
        (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec;
    return strcmp(host, build->record->host) == 0 && changed_ns <= build->record->start_ns;
}

static bool is_same_build(const struct ptick_elf *elf, const struct build *build) {
    char *found = ptick_elf_build_id(elf);
    const char *wanted = build->object->build_id;
    bool same = wanted ? found && strcmp(found, wanted) == 0 : !found && unchanged_since_run(build);
    ptick_free(found);
    return same;
}

/* Of the names of one address, the one that a programmer would use comes last. */
static int by_address(const void *left, const void *right, void *context) {
    const struct ptick_elf_function *a = left, *b = right;
    (void)context;
    int order = PTICK_ORDER(a->address, b->address);
    order = order ? order : PTICK_ORDER(a->size > 0, b->size > 0);
    order = order ? order : PTICK_ORDER(a->exported, b->exported);
    order = order ? order : PTICK_ORDER(strspn(b->name, "_"), strspn(a->name, "_"));
    return order ? order : PTICK_ORDER(strlen(b->name), strlen(a->name));
}

static bool is_at(const char *path, const struct build *build) {
    struct ptick_elf elf;
    if (ptick_elf_open(&elf, path) < 0)
        return false;
    bool same = is_same_build(&elf, build);
    ptick_elf_close(&elf);
    return same;
}

/* For ptick_free, or NULL. A container's file can be reached while its process lives. */
static char *find_on_disk(const struct build *build) {
    if (is_at(build->object->path, build))
        return ptick_strdup(build->object->path);
    ptick_pids pids = {0};
    char *found = NULL;
    if (build->object->build_id && build->pid > 0)
        ptick_processes_add_known_as(build->pid, &pids);
    for (size_t i = 0; !found && i < pids.count; i++) {
        char *path = ptick_process_path(pids.items[i], build->object->path);
        if (is_at(path, build))
            found = path;
        else
            ptick_free(path);
    }
    PTICK_CLEAR(&pids);
    return found;
}

static bool open_build(struct ptick_object_file *file, const struct build *build) {
    char *path = find_on_disk(build);
    int err = path                      ? ptick_object_file_open(file, path)
              : build->object->build_id ? ptick_object_file_open_as(file, build->object)
                                        : -ENOENT;
    ptick_free(path);
    return err == 0;
}

static bool wants_lines(const struct build *build) {
    PTICK_EACH (request, &build->requests)
        if (request->wants_lines)
            return true;
    return false;
}

static bool open_symbols(struct symbols *symbols, const struct build *build) {
    if (!open_build(&symbols->file, build))
        return false;
    PTICK_SORT(&symbols->file.functions, by_address, NULL);
    /* --auto reaches every library, and a distribution's debug files take long to unpack. */
    bool is_dear = build->is_automatic && symbols->file.debug.bytes;
    if (wants_lines(build) && symbols->file.dwarf_path && !is_dear)
        symbols->lines = ptick_source_lines_open(symbols->file.dwarf_path);
    return true;
}

static void close_symbols(struct symbols *symbols) {
    ptick_source_lines_close(symbols->lines);
    ptick_names_fini(&symbols->names);
    ptick_object_file_close(&symbols->file);
}

/* Only a symbol that covers the address will do: the nearest one may be another function's. */
static char *function_at(struct symbols *symbols, uint64_t address) {
    const struct ptick_elf_function *functions = symbols->file.functions.items;
    size_t low = 0, high = symbols->file.functions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address - functions[low - 1].address >= functions[low - 1].size)
        return NULL;
    ptick_names_set(&symbols->names, functions[low - 1].name);
    return ptick_strdup(ptick_names_shown(&symbols->names));
}

static void resolve_variable(const struct symbols *symbols, struct ptick_location *location) {
    char *name = ptick_variable_at(&symbols->file.elf, location->offset);
    if (name || (name = ptick_variable_at(&symbols->file.debug, location->offset)))
        PTICK_PUSH(&location->frames)->function = name;
}

static void resolve(struct symbols *symbols, const struct request *request) {
    struct ptick_location *location = request->location;
    uint64_t call = location->offset - 1; /* the return address may be on the next line */
    if (request->wants_lines && symbols->lines)
        ptick_source_lines_find(symbols->lines, call, location);
    char *function = function_at(symbols, call);
    if (!function)
        return;
    /* The symbol's name wins, so that a function has one name with and without its lines. */
    struct ptick_source_frame *outermost = location->frames.count
                                               ? &location->frames.items[location->frames.count - 1]
                                               : PTICK_PUSH(&location->frames);
    ptick_free(outermost->function);
    outermost->function = function;
}

static void copy_frames(struct ptick_location *to, const struct ptick_location *from) {
    PTICK_EACH (frame, &from->frames)
        *PTICK_PUSH(&to->frames) = (struct ptick_source_frame){
            ptick_strdup(frame->function), ptick_strdup(frame->file), frame->line};
}

static int by_offset(const void *left, const void *right, void *context) {
    const struct request *a = left, *b = right;
    (void)context;
    int order = PTICK_ORDER(a->offset, b->offset);
    return order ? order : PTICK_ORDER(a->wants_lines, b->wants_lines);
}

static void resolve_build(struct build *build) {
    struct symbols symbols = {0};
    if (!build->requests.count || !open_symbols(&symbols, build))
        return;
    PTICK_SORT(&build->requests, by_offset, NULL);
    PTICK_EACH (request, &build->requests) {
        if (request > build->requests.items && by_offset(request - 1, request, NULL) == 0)
            copy_frames(request->location, request[-1].location);
        else if (request->is_variable)
            resolve_variable(&symbols, request->location);
        else
            resolve(&symbols, request);
    }
    close_symbols(&symbols);
}

static void count_inlined(struct builds *builds, struct ptick_record *record,
                          const struct ptick_object *object) {
    const char *file_name = object->name ? object->name : basename(object->path);
    struct build *build = NULL;
    PTICK_EACH (probe, &record->probes) {
        const char *label = probe->labels[PTICK_LABEL_OBJECT];
        if (probe->via != PTICK_VIA_ENTRY || !label || strcmp(label, file_name) != 0)
            continue;
        if (!build) {
            uint32_t number = find_build(builds, record, object);
            build = &builds->list.items[number];
        }
        if (!build->checked)
            build->path = find_on_disk(build);
        build->checked = true;
        if (build->path && !probe->inlined_sites)
            probe->inlined_sites = ptick_inlined_sites(build->path, probe->name);
    }
}

/* Then its counts are there too, and no report need read all of the DWARF again to find zeros. */
static bool was_symbolized(const struct ptick_record *record) {
    PTICK_EACH (location, &record->locations)
        if (location->frames.count)
            return true;
    return false;
}

static char *find_debug_path(const struct ptick_record *record, const struct ptick_object *object) {
    struct ptick_object_file file;
    if (!open_build(&file, &(struct build){object, record, record->pid}))
        return NULL;
    char *path = ptick_strdup(file.dwarf_path ? file.dwarf_path : object->path);
    ptick_object_file_close(&file);
    return path;
}

void ptick_symbolize_inlining(struct ptick_profile *profile) {
    ptick_construct_names_complete(profile, find_debug_path);
    struct builds builds = {0};
    PTICK_EACH (record, &profile->records) {
        if (was_symbolized(record) || ptick_record_is_automatic(record))
            continue;
        PTICK_EACH (object, &record->objects)
            count_inlined(&builds, record, object);
    }
    PTICK_EACH (build, &builds.list)
        ptick_free(build->path);
    PTICK_CLEAR(&builds.list);
    ptick_intern_fini(&builds.numbers);
}

static void fetch_build(struct build *build) {
    struct ptick_object_file file;
    if (!wants_lines(build))
        return;
    if (ptick_object_file_open_as(&file, build->object) < 0 || file.is_stripped)
        ptick_debug_files_fetch(build->object->build_id, build->object->path);
    ptick_object_file_close(&file);
}

static void visit_builds(struct ptick_profile *profile, void (*visit)(struct build *)) {
    struct builds builds = {0};
    PTICK_EACH (record, &profile->records)
        gather(&builds, record);
    PTICK_EACH (timeline, &profile->timelines)
        gather(&builds, timeline);
    PTICK_EACH (build, &builds.list) {
        visit(build);
        PTICK_CLEAR(&build->requests);
    }
    PTICK_CLEAR(&builds.list);
    ptick_intern_fini(&builds.numbers);
}

void ptick_symbolize(struct ptick_profile *profile) {
    ptick_dwarf_begin_sharing();
    ptick_symbolize_inlining(profile);
    visit_builds(profile, resolve_build);
    ptick_dwarf_end_sharing();
}

void ptick_symbolize_with_servers(struct ptick_profile *profile) {
    ptick_symbolize(profile);
    if (!ptick_debug_files_have_servers())
        return;
    visit_builds(profile, fetch_build);
    visit_builds(profile, resolve_build);
}
