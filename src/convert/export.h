/* Writes the filter's part of a capture in other tools' formats. The caller checks `out` for
 * errors. */
#pragma once

#include <stdio.h>

#include "analysis/stacks/sources.h"

/* Events, markers, counters, calls, file operations and GPU work, as Chrome's trace JSON. */
bool export_chrome(const Filter *filter, FILE *out, GError **error);

/* The same without file operations, and with arguments, links, scheduling and samples, in
 * Perfetto's format. */
bool export_perfetto(const Filter *filter, FILE *out, GError **error);

/* The stacks that stack_query_choose gives, with all its weights, as gzipped pprof. */
bool export_pprof(const Filter *filter, FILE *out, GError **error);

/* The same with one weight, as one line for each stack: "thread;outermost;innermost weight". */
bool export_folded(const Filter *filter, FILE *out, GError **error);

/* Every SQL table, into the empty file `fd`, which is open for reading too. */
bool export_sqlite(const Filter *filter, int fd, GError **error);

/* One page that needs no server, with the visible processes alone. The filter has
 * `html_parameters`. The second also says on stderr what it leaves out. */
bool export_html(const Filter *filter, FILE *out, GError **error);
bool export_html_aloud(const Filter *filter, FILE *out, GError **error);
extern const Parameter html_parameters[];
