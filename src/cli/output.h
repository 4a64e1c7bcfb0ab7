/* How the commands that print tables end. */
#pragma once

#include "analysis/table/writer.h"
#include "store/read/capture.h"

/* Says `error` if it is set, warns if `capture` (which may be NULL) is damaged, and checks that
 * stdout was written. Returns the command's exit status. */
int output_finish(const Capture *capture, const GError *error);

/* Writes a table to stdout, and to stderr the notes that its format has no place for. */
void output_table(const Table *table, TableFormat format);
