/* What one trace leaves for the capture. Its sequence leaves segment by segment; the rest is held
 * until it is known that the trace is kept. Ids are those that the rows will have. */
#pragma once

#include "arch/translate.h"
#include "instrument/patch/target.h"
#include "store/file/trace_log.h"

/* An executable mapping, as it was when code was taken from it. Counted with g_rc_box_acquire. */
typedef struct CodeOrigin {
    Region region;
    const Binary *binary; /* NULL for code without a file */
} CodeOrigin;

void code_origin_release(CodeOrigin *origin);

typedef struct ArchivedCode {
    uint64_t address;
    CodeOrigin *origin;
    uint8_t size_bytes;
    uint8_t bytes[15];
} ArchivedCode;

/* Takes a segment's bytes, which start after `first_seq` instructions. */
typedef void SegmentSink(GBytes *bytes, int64_t first_seq, void *context);

typedef struct Archive {
    GArray *code;     /* of ArchivedCode */
    GArray *operands; /* these three of rows */
    GArray *blocks;
    GArray *data;
    GStringChunk *names;
    int64_t instruction_count;
    int64_t segment_seq;
    SegmentWriter segment;
    SegmentSink *sink;
    void *context;
} Archive;

Archive *archive_new(SegmentSink *sink, void *context);
void archive_free(Archive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_free)

/* Adds a block's instructions and operands, and puts their ids into its row. */
void archive_add_code(Archive *archive, Translation *translation, CodeOrigin *origin);

/* Returns the block's id. */
int64_t archive_add_block(Archive *archive, BlockRow row);

void archive_end_segment(Archive *archive);

/* Adds the stack that holds `stack_pointer`, and the target's files and variables. */
void archive_add_data(Archive *archive, const Target *target, uint64_t stack_pointer);
