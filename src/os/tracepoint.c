#include "os/tracepoint.h"

#include <string.h>

typedef struct Field {
    size_t offset;
    size_t size_bytes;
    bool is_located; /* it holds the size and the offset of a string further on */
} Field;

static char *find(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void read_fields(TraceFormat *format, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "field:([^;]*?)(\\w+)(?:\\[\\w*\\])?;\\s*offset:(\\d{1,5});\\s*size:(\\d{1,5});",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        Field field = {g_ascii_strtoull(parts[3], NULL, 10), g_ascii_strtoull(parts[4], NULL, 10),
                       g_str_has_prefix(parts[1], "__data_loc")};
        g_hash_table_insert(format->fields, g_strdup(parts[2]), g_memdup2(&field, sizeof field));
    }
}

TraceFormat *trace_format_new(const char *text)
{
    g_autofree char *name = find("^name: (\\w+)$", text);
    g_autofree char *id = find("^ID: (\\d{1,5})$", text);
    if (!name || !id)
        return NULL;
    TraceFormat *format = g_new(TraceFormat, 1);
    *format = (TraceFormat){g_steal_pointer(&name), g_ascii_strtoull(id, NULL, 10),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    read_fields(format, text);
    return format;
}

void trace_format_free(TraceFormat *format)
{
    if (!format)
        return;
    g_free(format->name);
    g_hash_table_unref(format->fields);
    g_free(format);
}

static const Field *field_of(const TraceRecord *record, const char *name)
{
    const Field *field = g_hash_table_lookup(record->format->fields, name);
    return field && field->offset + field->size_bytes <= record->size_bytes ? field : NULL;
}

uint64_t trace_number(const TraceRecord *record, const char *name)
{
    const Field *field = field_of(record, name);
    uint64_t number = 0;
    if (field)
        memcpy(&number, record->bytes + field->offset, MIN(field->size_bytes, sizeof number));
    return number;
}

char *trace_text(const TraceRecord *record, const char *name)
{
    const Field *field = field_of(record, name);
    uint32_t place = trace_number(record, name);
    size_t offset = place & 0xffff, size_bytes = place >> 16;
    return field && field->is_located && offset + size_bytes <= record->size_bytes
               ? g_strndup((const char *)record->bytes + offset, size_bytes)
               : NULL;
}
