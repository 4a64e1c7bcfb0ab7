/* The rows of the SQL tables that are worked out from a capture, and not stored in it. */
#pragma once

#include "store/read/capture.h"
#include "store/streams/rows_frames.h"

typedef struct ListedFrame {
    EventRow event; /* without its further arguments */
    StreamKind stream;
    FrameSource source;
} ListedFrame;

/* The title's frames, in order of time. */
GArray *list_frames(Capture *capture);

/* For a row of STREAM_TITLE_FRAMES. */
bool frame_is_between_presents(const void *row, const void *capture);

/* The one MachineRow. */
GArray *list_machine(Capture *capture);

typedef struct MappedModule {
    ModuleRow module;
    int64_t process_id;
} MappedModule;

/* One for each module of each process, and one without a process for any other module. */
GArray *list_modules(Capture *capture);

/* A CallNodeRow with the sums of each function, thread and core. */
GArray *list_function_stats(Capture *capture);

typedef struct FunctionCounter {
    CallCounterRow sums;
    int64_t function_id;
    int64_t thread_id;
} FunctionCounter;

GArray *list_function_counters(Capture *capture);
