/* The HTML file: the script of web/src/standalone, and the tables that stand in for the server.
 * Each table is an element that holds its JSON, deflated and in base64. So no text of a capture is
 * ever parsed as HTML, and the script unpacks only what it shows. */
#pragma once

#include <stdio.h>

#include "analysis/table/table.h"

typedef struct Page {
    FILE *out;
    int64_t size_bytes;
} Page;

Page page_start(FILE *out);

/* `name` has only letters, digits, dashes and spaces. Returns false, and writes nothing, if the
 * file would grow past `limit_bytes`. */
bool page_add(Page *page, const char *name, const Table *table, int64_t limit_bytes);
