/* An open capture: its facts and its dictionaries. store/read/scan.h reads its timed streams.
 * For one thread at a time; opening is cheap, so each thread opens its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "protocol/features.h"
#include "store/streams/rows.h"

typedef struct Capture Capture;

/* Reads the index; without one it walks the file, and keeps what is whole. */
Capture *capture_open(const char *path, GError **error);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

int64_t capture_start_ns(const Capture *capture);
int64_t capture_end_ns(const Capture *capture);
int64_t capture_size_bytes(const Capture *capture);

/* A sentence on what is wrong with the file, or NULL. A damaged chunk is found, and skipped, when
 * it is first read, so ask after the work. */
const char *capture_damage(const Capture *capture);

/* From the index alone. */
int64_t capture_row_count(const Capture *capture, StreamKind kind);

/* The last value of a key, or NULL. */
const char *capture_metadata(Capture *capture, const char *key);

/* The stored row, or else what the metadata tells of the machine. */
MachineRow capture_machine(Capture *capture);

/* The recorder's sentence on why the capture cannot have the feature; or NULL. */
const char *capture_unavailable(Capture *capture, Feature feature);

/* A dictionary's ids run between these. The first is 1, unless it belongs to epochs. Any of them
 * may be missing from a damaged file. */
int64_t capture_first_id(const Capture *capture, StreamKind kind);
int64_t capture_last_id(const Capture *capture, StreamKind kind);

/* The row of a dictionary, valid as long as the capture; or NULL. */
const void *capture_find(Capture *capture, StreamKind kind, int64_t id);

/* The same, but a missing row reads as one of zeros and empty text, whose id is 0. */
const void *capture_get(Capture *capture, StreamKind kind, int64_t id);

#define CAPTURE_GETTER(name, Row, kind)                                                            \
    static inline const Row *capture_##name(Capture *capture, int64_t id)                          \
    {                                                                                              \
        return capture_get(capture, kind, id);                                                     \
    }
CAPTURE_GETTER(process, ProcessRow, STREAM_PROCESSES)
CAPTURE_GETTER(thread, ThreadRow, STREAM_THREADS)
CAPTURE_GETTER(module, ModuleRow, STREAM_MODULES)
CAPTURE_GETTER(file, FileRow, STREAM_FILES)
CAPTURE_GETTER(function, FunctionRow, STREAM_FUNCTIONS)
CAPTURE_GETTER(location, LocationRow, STREAM_LOCATIONS)
CAPTURE_GETTER(frame, FrameRow, STREAM_FRAMES)
CAPTURE_GETTER(counter_name, CounterNameRow, STREAM_COUNTER_NAMES)
CAPTURE_GETTER(stack, StackRow, STREAM_STACKS)
CAPTURE_GETTER(lock, LockRow, STREAM_LOCKS)
CAPTURE_GETTER(site, SiteRow, STREAM_SITES)
CAPTURE_GETTER(call_node, CallNodeRow, STREAM_CALL_NODES)

#define STACK_ENTRY_LIMIT 16384

/* One line of a call stack. A frame gives one for itself, and one more for each inlined call. */
typedef struct StackEntry {
    const FrameRow *frame;
    const LocationRow *location; /* its function_id is 0 if the frame has no name */
    bool inlined;
} StackEntry;

/* Replaces the contents of `entries`, an array of StackEntry, innermost first. */
void capture_expand_stack(Capture *capture, int64_t stack_id, GArray *entries);
