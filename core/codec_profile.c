/* A profile's bytes: whole frames, perhaps with damage between them. */
#include "core/codec.h"

#include <errno.h>

struct scan {
    struct ptick_profile *profile;
    const char *bytes;
    size_t length, records;
    size_t effort; /* payload bytes checked so far */
    struct ptick_frame frame;
};

/* Take the frame at `offset`. -ENODATA if the input ends inside it. */
static int take_frame(struct scan *scan, size_t offset) {
    size_t left = scan->length - offset;
    if (left < PTICK_FRAME_HEADER_SIZE)
        return ptick_frame_find(scan->bytes + offset, left) ? -EBADMSG : -ENODATA;
    int err = ptick_frame_read_header(scan->bytes + offset, &scan->frame);
    if (err < 0)
        return err;
    if (scan->frame.length > left - PTICK_FRAME_HEADER_SIZE)
        return -ENODATA;
    /* Real frames barely overlap. Headers that all claim the same bytes would take square time. */
    if (scan->effort / 16 > scan->length)
        return -EBADMSG;
    scan->effort += scan->frame.length;
    const char *payload = scan->bytes + offset + PTICK_FRAME_HEADER_SIZE;
    err = ptick_frame_check(&scan->frame, payload);
    if (err < 0 || scan->frame.type != PTICK_FRAME_RECORD)
        return err;
    struct ptick_record record;
    err = ptick_record_decode(&scan->frame, payload, &record);
    if (err < 0)
        return err;
    ptick_profile_add(scan->profile, &record);
    scan->records++;
    return 0;
}

/* Skip to where a frame may start, and say what was lost. */
static size_t skip_damage(struct scan *scan, const char *name, size_t offset, int cause) {
    size_t end = offset + 1 + ptick_frame_find(scan->bytes + offset + 1, scan->length - offset - 1);
    char *warning = ptick_format(
        "%s: %s: lost a process's record: %zu bytes at offset %zu, after %zu whole record%s", name,
        cause == -ENODATA ? "truncated" : "damaged", end - offset, offset, scan->records,
        scan->records == 1 ? "" : "s");
    *PTICK_PUSH(&scan->profile->warnings) = warning;
    return end;
}

static const char *why_nothing(const struct scan *scan, int cause) {
    if (ptick_frame_find(scan->bytes, scan->length) == scan->length)
        return "not a ptick profile";
    return cause == -ENODATA ? "truncated: no record is whole" : "damaged: no record is whole";
}

int ptick_profile_decode(struct ptick_profile *profile, const char *name, const void *bytes,
                         size_t length, struct ptick_text *error) {
    struct scan scan = {.profile = profile, .bytes = bytes, .length = length};
    size_t warnings_before = profile->warnings.count;
    int err = 0;
    for (size_t offset = 0; offset < length;) {
        err = take_frame(&scan, offset);
        if (err == -EPROTONOSUPPORT) {
            ptick_text_printf(error,
                              "%s: written by a newer ptick, in format version %u; this one reads "
                              "up to version %u",
                              name, scan.frame.version, PTICK_FORMAT_VERSION);
            return err;
        }
        offset = err < 0 ? skip_damage(&scan, name, offset, err)
                         : offset + PTICK_FRAME_HEADER_SIZE + scan.frame.length;
    }
    if (scan.records || !length)
        return 0;
    while (profile->warnings.count > warnings_before)
        ptick_free(profile->warnings.items[--profile->warnings.count]);
    ptick_text_printf(error, "%s: %s", name, why_nothing(&scan, err));
    return -EBADMSG;
}
