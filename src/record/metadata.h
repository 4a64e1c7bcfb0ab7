/* What a recording tells its user, and its readers, about itself. */
#pragma once

#include <termios.h>

#include "record/session.h"

/* Stores the facts of the capture and of the machine, and which features the privileges rule out.
 */
void metadata_write_start(Session *session);

/* Warns of a title that never came, or that did less than another process. */
void metadata_write_choice_of_title(Session *session);

/* Says what was lost, and what was written. */
void metadata_write_end(const Session *session, const char *path, int64_t end_ns);

typedef struct StatusLine {
    bool enabled;
    tcflag_t terminal_modes;
    int64_t next_ns;
} StatusLine;

void status_line_init(StatusLine *line, const RecordOptions *options);

/* Redraws it now and then, on a terminal that the title has not taken over. */
void status_line_update(StatusLine *line, const Session *session, int64_t now_ns);
