/* Brings back the spans that were open when a recorder died or a file was cut, and marks what is
 * missing as lost. It does the same, again and again, for the spans that are open in a growing
 * file. */
#pragma once

#include "store/read/capture.h"

/* The spans that are open so far, and how much of each has been measured. */
typedef struct OpenSpans OpenSpans;

OpenSpans *open_spans_new(void);
void open_spans_free(OpenSpans *spans);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenSpans, open_spans_free)

/* The time up to which the file's data is whole, which is `latest_ns` at most. */
int64_t recover_whole_until_ns(Capture *capture, int64_t latest_ns);

void recover_unfinished(Capture *capture);

/* Adds the open spans to a capture that has just grown, cut at its end. It reads only what is new,
 * and so leaves out the blocks that are not freed, until recover_lacking_blocks. */
void recover_growing(Capture *capture, OpenSpans *spans);
void recover_lacking_blocks(Capture *capture);
