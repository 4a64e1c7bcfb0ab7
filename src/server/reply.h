/* Makes HTTP responses, each with the headers that confine what a browser does with it. */
#pragma once

#include <microhttpd.h>

#include "analysis/table/writer.h"
#include "server/assets.h"

#define CSV_CONTENT_TYPE "text/csv; charset=utf-8"

typedef struct Reply {
    unsigned status;
    struct MHD_Response *response;
} Reply;

/* The body is the sentence, as plain text. */
Reply reply_error(unsigned status, const char *format, ...) G_GNUC_PRINTF(2, 3);
Reply reply_redirect(const char *location);
Reply reply_asset(const Asset *asset);

/* `format` is TABLE_AS_DOCUMENT or TABLE_AS_CSV. */
Reply reply_table(const Table *table, TableFormat format);

/* A temporary file for a large body, or NULL. reply_file takes either, and closes the file. */
FILE *reply_file_open(void);
Reply reply_file(FILE *out, const char *content_type);

/* Queues the reply, and frees it. */
enum MHD_Result reply_send(Reply reply, struct MHD_Connection *connection);
