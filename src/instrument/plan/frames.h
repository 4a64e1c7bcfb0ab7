/* Reads what planning needs from .eh_frame: the ranges of code, where the frame is at each
 * instruction, and where exceptions land. libdw answers one address in microseconds, too slowly to
 * follow all of a module's code. */
#pragma once

#include "instrument/plan/image.h"

/* What the FDEs of one CIE share. */
typedef struct FrameStyle {
    Bytes initial_rules;
    uint64_t code_scale;
    int64_t data_scale;
    uint8_t address_encoding;
    uint8_t handlers_encoding;
    bool has_data;
    bool is_signal_frame;
} FrameStyle;

typedef struct Frame {
    AddressRange range;
    const FrameStyle *style;
    Bytes rules;
    uint64_t handlers;       /* the address of its table of landing pads; or 0 */
    uint64_t previous_start; /* of the code that the FDE before it describes */
} Frame;

typedef struct Frames {
    GArray *items; /* of Frame, by address */
    GHashTable *styles;
} Frames;

Frames *frames_read(const Image *image);
void frames_free(Frames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frames, frames_free)

/* Appends the uint64_t addresses of the frame's landing pads. */
void frame_add_landing_pads(const Frame *frame, const Image *image, GArray *pads);

#define FRAME_BY_EXPRESSION (-1)
#define REMEMBERED_STATE_LIMIT 8

/* The return address lies just below the register plus the offset. */
typedef struct FrameState {
    int cfa_register; /* in DWARF's numbering, or FRAME_BY_EXPRESSION */
    int64_t cfa_offset;
    bool has_saved_registers;
    bool has_no_caller;
    bool is_unknown; /* the rules could not be read, or keep the return address elsewhere */
} FrameState;

typedef struct FrameWalk {
    const FrameStyle *style;
    Bytes rules;      /* those not followed yet */
    uint64_t address; /* from which they apply */
    FrameState state;
    size_t remembered_count;
    FrameState remembered[REMEMBERED_STATE_LIMIT];
} FrameWalk;

/* Starts with the state at the frame's first instruction. */
void frame_walk_start(FrameWalk *walk, const Frame *frame);

/* Goes on to the state at `address`. */
void frame_walk_advance(FrameWalk *walk, uint64_t address);
