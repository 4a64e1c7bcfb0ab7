/* Gives a capture of release 0.1 the streams that have since taken the place of its own. */
#pragma once

#include "store/read/capture.h"

/* Notes what the capture lacks, from its index alone, so that opening stays cheap. */
void migrate_plan(Capture *capture);

/* If that is still to do, makes STREAM_LINKS from the batches and the fence links. The file is not
 * changed. */
void migrate_links(Capture *capture);
