#include "server/reply.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"

/* A table's text is several times the size of the table, so a larger one waits in a file. */
#define MEMORY_CELL_LIMIT 500000

static const char *const safety_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "img-src 'self'; font-src data:; base-uri 'none'; form-action 'none'; "
     "frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"}, /* the URL holds the token */
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static Reply reply_of(unsigned status, const char *content_type, struct MHD_Response *response)
{
    if (!response)
        g_error("out of memory");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    for (size_t i = 0; i < G_N_ELEMENTS(safety_headers); i++)
        MHD_add_response_header(response, safety_headers[i][0], safety_headers[i][1]);
    return (Reply){status, response};
}

static Reply reply_new(unsigned status, const char *content_type, const char *body,
                       size_t size_bytes, enum MHD_ResponseMemoryMode ownership)
{
    return reply_of(status, content_type,
                    MHD_create_response_from_buffer(size_bytes, (void *)body, ownership));
}

Reply reply_error(unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *harmless = text_for_terminal(message);
    g_autofree char *line = g_strconcat(harmless, "\n", NULL);
    return reply_new(status, "text/plain; charset=utf-8", line, strlen(line),
                     MHD_RESPMEM_MUST_COPY);
}

Reply reply_redirect(const char *location)
{
    Reply reply = reply_new(MHD_HTTP_SEE_OTHER, "text/plain", "", 0, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(reply.response, MHD_HTTP_HEADER_LOCATION, location);
    return reply;
}

Reply reply_asset(const Asset *asset)
{
    return reply_new(MHD_HTTP_OK, asset->content_type, asset->start, asset->end - asset->start,
                     MHD_RESPMEM_PERSISTENT);
}

static Reply reply_in_memory(const Table *table, TableFormat format, const char *content_type)
{
    char *body = NULL;
    size_t size_bytes = 0;
    FILE *out = open_memstream(&body, &size_bytes);
    if (!out)
        g_error("out of memory");
    table_write(table, format, out);
    fclose(out);
    return reply_new(MHD_HTTP_OK, content_type, body, size_bytes, MHD_RESPMEM_MUST_FREE);
}

FILE *reply_file_open(void)
{
    int file = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return file < 0 ? NULL : fdopen(file, "w");
}

Reply reply_file(FILE *out, const char *content_type)
{
    int body =
        out && fflush(out) == 0 && !ferror(out) ? fcntl(fileno(out), F_DUPFD_CLOEXEC, 0) : -1;
    Reply reply =
        body >= 0
            ? reply_of(MHD_HTTP_OK, content_type, MHD_create_response_from_fd64(ftello(out), body))
            : reply_error(MHD_HTTP_INSUFFICIENT_STORAGE,
                          "cannot write a large answer in %s: %s; set TMPDIR to another directory",
                          g_get_tmp_dir(), g_strerror(errno));
    if (out)
        fclose(out);
    return reply;
}

Reply reply_table(const Table *table, TableFormat format)
{
    const char *type = format == TABLE_AS_CSV ? CSV_CONTENT_TYPE : "application/json";
    if ((int64_t)table->row_count * table->column_count <= MEMORY_CELL_LIMIT)
        return reply_in_memory(table, format, type);
    FILE *out = reply_file_open();
    if (out)
        table_write(table, format, out);
    return reply_file(out, type);
}

enum MHD_Result reply_send(Reply reply, struct MHD_Connection *connection)
{
    enum MHD_Result result = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return result;
}
