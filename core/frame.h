/* frame.h: the checksummed envelope of everything on the socket and in a profile file.
 * docs/format.md describes the bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/text.h"

#define PTICK_FORMAT_VERSION 1
#define PTICK_FRAME_HEADER_SIZE 32
#define PTICK_FRAME_MAX_PAYLOAD (1u << 30)

enum ptick_frame_type {
    /* A record. Over the socket, the collector answers with the byte PTICK_FRAME_ACK as soon as
     * it has the whole frame. */
    PTICK_FRAME_RECORD = 1,
    /* A process image has started. The payload is a struct ptick_hello, and descriptors ride on
     * the frame's first byte. There is no answer. */
    PTICK_FRAME_HELLO = 2,
    /* A request from `ptick ctl` or `ptick top`, or the collector's reply. */
    PTICK_FRAME_CONTROL = 3,
};

#define PTICK_FRAME_ACK 0x06

struct ptick_frame {
    uint16_t version, type;
    uint32_t length; /* of the payload that follows the header */
    uint32_t checksum;
    uint64_t session;
};

void ptick_frame_write(struct ptick_text *out, enum ptick_frame_type type, uint64_t session,
                       const void *payload, size_t length);

/* Read a header from PTICK_FRAME_HEADER_SIZE bytes. Fails with -EBADMSG if they are none, and
 * with -EPROTONOSUPPORT, `frame->version` being set, if a newer ptick wrote them. */
int ptick_frame_read_header(const void *bytes, struct ptick_frame *frame);

/* 0, or -EBADMSG if the payload is not what was written. */
int ptick_frame_check(const struct ptick_frame *frame, const void *payload);

/* The offset of the first place among `bytes` that starts as a header does, else `length`. */
size_t ptick_frame_find(const void *bytes, size_t length);
