#include "convert/trace_reader.h"

#include <errno.h>
#include <yajl/yajl_parse.h>
#include <zlib.h>

#include "base/error.h"

#define BLOCK_BYTES (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What the value after a key is, besides a TraceField. */
enum {
    KEY_OTHER = TRACE_FIELD_COUNT,
    KEY_EVENTS,
    KEY_ARGUMENTS,
    KEY_ID_PAIR,
    KEY_ARGUMENT
};

typedef struct Reader {
    const TraceVisitor *visitor;
    TraceEvent event;
    int depth;      /* the number of open objects and arrays */
    int list_depth; /* the depth among the events; 0 outside their array */
    bool had_list;
    bool in_event;
    int key;
    int inner; /* the key of the event's object that is open */
    bool saw_token;
    int64_t offset_bytes; /* these three are of the text that has been parsed */
    int64_t line;
    int64_t line_start;
    GError *error;
} Reader;

static int refuse_string(Reader *reader)
{
    return error_set(&reader->error, "a string is over 16 MiB, which is the limit; remove it");
}

static inline bool is_word(const unsigned char *text, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(text, word, strlen(word)) == 0;
}

static int event_key(const unsigned char *text, size_t size)
{
    static const struct {
        const char *word;
        int key;
    } keys[] = {
        {"ph", TRACE_FIELD_PHASE},  {"ts", TRACE_FIELD_TIME},      {"pid", TRACE_FIELD_PID},
        {"tid", TRACE_FIELD_TID},   {"dur", TRACE_FIELD_DURATION}, {"cat", TRACE_FIELD_CATEGORY},
        {"name", TRACE_FIELD_NAME}, {"args", KEY_ARGUMENTS},       {"id", TRACE_FIELD_ID},
        {"id2", KEY_ID_PAIR},       {"scope", TRACE_FIELD_SCOPE}};
#pragma GCC unroll 16
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (is_word(text, size, keys[i].word))
            return keys[i].key;
    }
    return KEY_OTHER;
}

/* Text stops at a zero byte, and is never cut inside a character. */
static size_t kept_size(const char *text, size_t size)
{
    size_t kept = MIN(size, TRACE_TEXT_KEPT_BYTES);
    while (kept > 0 && kept < size && (text[kept] & 0xc0) == 0x80)
        kept--;
    return kept;
}

static void add_argument_text(GString *arguments, const char *text, size_t size)
{
    g_string_append_len(arguments, text, strnlen(text, kept_size(text, size)));
    g_string_append_c(arguments, '\0');
}

static int argument_key(Reader *reader, const unsigned char *text, size_t size)
{
    TraceEvent *event = &reader->event;
    char phase = *event->fields[TRACE_FIELD_PHASE];
    bool is_wanted = !phase || phase == 'C' || phase == 'M' || reader->visitor->wants_all_arguments;
    if (++event->argument_count > TRACE_ARGUMENTS_KEPT || !is_wanted)
        return KEY_OTHER;
    add_argument_text(event->arguments, (const char *)text, size);
    g_string_append_c(event->arguments, '\0');
    return KEY_ARGUMENT;
}

static int file_key(const Reader *reader, const unsigned char *text, size_t size)
{
    if (is_word(text, size, "systemTraceEvents"))
        reader->visitor->skip("sections of system trace", reader->visitor->context);
    if (is_word(text, size, "samples"))
        reader->visitor->skip("sections of samples", reader->visitor->context);
    return is_word(text, size, "traceEvents") ? KEY_EVENTS : KEY_OTHER;
}

static int take_key(void *context, const unsigned char *text, size_t size)
{
    Reader *reader = context;
    int level = reader->in_event ? reader->depth - reader->list_depth : 0;
    reader->saw_token = true;
    if (level == 1)
        reader->key = event_key(text, size);
    else if (level == 2 && reader->inner == KEY_ARGUMENTS)
        reader->key = argument_key(reader, text, size);
    else if (level == 2 && reader->inner == KEY_ID_PAIR)
        reader->key = is_word(text, size, "global") ? TRACE_FIELD_GLOBAL_ID : TRACE_FIELD_ID;
    else
        reader->key = reader->depth == 1 ? file_key(reader, text, size) : KEY_OTHER;
    return size <= TRACE_STRING_LIMIT_BYTES || refuse_string(reader);
}

static bool is_among_events(const Reader *reader)
{
    return reader->list_depth && reader->depth == reader->list_depth;
}

static int take_other(void *context)
{
    Reader *reader = context;
    reader->saw_token = true;
    reader->key = KEY_OTHER;
    if (is_among_events(reader))
        reader->visitor->skip("entries that are not objects", reader->visitor->context);
    return true;
}

static int take_flag(void *context, int value G_GNUC_UNUSED)
{
    return take_other(context);
}

static int take_number(void *context, const char *text, size_t size)
{
    Reader *reader = context;
    TraceEvent *event = &reader->event;
    if (reader->key < TRACE_FIELD_COUNT) {
        size_t kept = kept_size(text, size);
        *(char *)mempcpy(event->fields[reader->key], text, kept) = '\0';
        event->is_cut |= kept < size;
    } else if (reader->key == KEY_ARGUMENT) {
        add_argument_text(g_string_truncate(event->arguments, event->arguments->len - 1), text,
                          size);
    }
    return size <= TRACE_STRING_LIMIT_BYTES ? take_other(reader) : refuse_string(reader);
}

static int take_string(void *context, const unsigned char *text, size_t size)
{
    return take_number(context, (const char *)text, size);
}

static int descend(Reader *reader)
{
    reader->saw_token = true;
    reader->key = KEY_OTHER;
    return ++reader->depth <= TRACE_NESTING_LIMIT ||
           error_set(&reader->error, "values nest over %d deep, which is the limit; flatten them",
                     TRACE_NESTING_LIMIT);
}

static int open_object(void *context)
{
    Reader *reader = context;
    if (is_among_events(reader)) {
        TraceEvent *event = &reader->event;
        for (int field = 0; field < TRACE_FIELD_COUNT; field++)
            event->fields[field][0] = '\0';
        event->is_cut = false;
        event->argument_count = event->arguments->len = 0;
        reader->in_event = true;
    } else if (reader->depth == reader->list_depth + 1) {
        reader->inner = reader->key;
    }
    return descend(reader);
}

static int close_object(void *context)
{
    Reader *reader = context;
    reader->saw_token = true;
    if (--reader->depth == reader->list_depth + 1)
        reader->inner = KEY_OTHER;
    if (!is_among_events(reader))
        return true;
    reader->in_event = false;
    return reader->visitor->take_event(&reader->event, reader->visitor->context, &reader->error);
}

static int open_array(void *context)
{
    Reader *reader = context;
    if (reader->depth == 0 || reader->key == KEY_EVENTS) {
        reader->list_depth = reader->depth + 1;
        reader->had_list = true;
    } else {
        take_other(reader);
    }
    return descend(reader);
}

static int close_array(void *context)
{
    Reader *reader = context;
    reader->saw_token = true;
    if (reader->depth-- == reader->list_depth)
        reader->list_depth = 0;
    return true;
}

static void count_lines(Reader *reader, const char *text, size_t size)
{
    for (const char *at = text; (at = memchr(at, '\n', text + size - at));) {
        reader->line++;
        reader->line_start = reader->offset_bytes + (++at - text);
    }
    reader->offset_bytes += size;
}

static bool parse_block(Reader *reader, yajl_handle parser, const char *text, size_t size)
{
    reader->saw_token = false;
    bool parsed = yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok;
    count_lines(reader, text, parsed ? size : MIN(size, yajl_get_bytes_consumed(parser)));
    if (parsed || reader->error)
        return parsed;
    unsigned char *message = yajl_get_error(parser, false, NULL, 0);
    const char *cause = strchr((char *)message, ':') + 2;
    g_autofree char *words = g_strchomp(g_strdup(cause));
    yajl_free_error(parser, message);
    return error_set(&reader->error, "this is not JSON (%s); mend it, or write the trace again",
                     g_str_has_suffix(words, ".") ? (*strrchr(words, '.') = '\0', words) : words);
}

static bool check_end(Reader *reader, gzFile file, char last)
{
    int status;
    const char *message = gzerror(file, &status);
    if (status != Z_OK)
        return error_set(&reader->error, "cannot read on (%s); check the file",
                         strrchr(message, ':') ? strrchr(message, ':') + 2 : message);
    bool is_between_events = reader->depth <= 1 || is_among_events(reader);
    if (reader->depth > 0 && !(is_between_events && strchr("[]},", last)))
        return error_set(&reader->error,
                         "the file ends inside a value; cut it after the last whole event");
    return reader->had_list ||
           error_set(
               &reader->error,
               "this is not a Chrome trace, which is an array of events or an object with \"traceEvents\"");
}

static bool parse_file(Reader *reader, yajl_handle parser, gzFile file)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    size_t token_bytes = 0;
    char last = ' ';
    for (int size; (size = gzread(file, block, BLOCK_BYTES)) > 0;) {
        bool has_mark =
            reader->offset_bytes == 0 && size >= 3 && !memcmp(block, BYTE_ORDER_MARK, 3);
        if (!parse_block(reader, parser, block + 3 * has_mark, size - 3 * has_mark))
            return false;
        while (size > 0 && g_ascii_isspace(block[size - 1]))
            size--;
        last = size ? block[size - 1] : last;
        /* The parser holds an unfinished token whole, so a long one is stopped before it ends. */
        token_bytes = reader->saw_token ? 0 : token_bytes + BLOCK_BYTES;
        if (token_bytes > TRACE_STRING_LIMIT_BYTES)
            return refuse_string(reader);
    }
    return check_end(reader, file, last);
}

bool trace_read(const char *path, const TraceVisitor *visitor, GError **error)
{
    static const yajl_callbacks callbacks = {.yajl_null = take_other,
                                             .yajl_boolean = take_flag,
                                             .yajl_number = take_number,
                                             .yajl_string = take_string,
                                             .yajl_start_map = open_object,
                                             .yajl_map_key = take_key,
                                             .yajl_end_map = close_object,
                                             .yajl_start_array = open_array,
                                             .yajl_end_array = close_array};
    gzFile file = gzopen(path, "re");
    if (!file)
        return error_set(error, "cannot read %s: %s; check the path", path, g_strerror(errno));
    g_autoptr(GString) arguments = g_string_new(NULL);
    Reader reader = {.visitor = visitor,
                     .event.arguments = arguments,
                     .key = KEY_OTHER,
                     .inner = KEY_OTHER,
                     .line = 1};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
    /* A capture's text may be any bytes. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    bool parsed = parse_file(&reader, parser, file);
    yajl_free(parser);
    gzclose(file);
    if (!parsed)
        g_propagate_prefixed_error(
            error, reader.error, "%s, line %ld, column %ld (byte %ld): ", path, reader.line,
            MAX(reader.offset_bytes - reader.line_start, 1), reader.offset_bytes);
    return parsed;
}
