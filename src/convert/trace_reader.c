#include "convert/trace_reader.h"

#include <errno.h>
#include <yajl/yajl_parse.h>
#include <zlib.h>

#include "base/error.h"

#define BLOCK_BYTES (1 << 20)
#define BARE_WORD_LIMIT_BYTES 9 /* -Infinity */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What the value after a key is, besides a TraceField. */
enum {
    KEY_OTHER = TRACE_FIELD_COUNT,
    KEY_EVENTS,
    KEY_SAMPLES,
    KEY_STACK_FRAMES,
    KEY_ARGUMENTS,
    KEY_ID_PAIR
};

/* An open object or array inside "args". */
typedef struct Container {
    size_t path_bytes;
    int64_t next_index; /* -1 in an object */
} Container;

typedef struct Reader {
    const TraceVisitor *visitor;
    TraceEvent event;
    int depth;      /* the number of open objects and arrays */
    int list_depth; /* the depth among the events; 0 outside their array */
    int list;       /* the key of that array, or of the object of stack frames */
    bool had_list;
    size_t usual_bytes; /* of the first TRACE_ARGUMENTS_KEPT arguments */
    bool in_event;      /* an outermost object is taken for one, until it shows "traceEvents" */
    int key;
    int inner;                                     /* the key of the event's object that is open */
    GString *path;                                 /* of the argument that is being read */
    Container containers[TRACE_NESTING_LIMIT + 2]; /* by depth */
    bool in_string; /* these two are of the text that has been searched for bare words */
    bool is_escaped;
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
    } keys[] = {{"ph", TRACE_FIELD_PHASE},
                {"ts", TRACE_FIELD_TIME},
                {"pid", TRACE_FIELD_PID},
                {"tid", TRACE_FIELD_TID},
                {"dur", TRACE_FIELD_DURATION},
                {"cat", TRACE_FIELD_CATEGORY},
                {"name", TRACE_FIELD_NAME},
                {"args", KEY_ARGUMENTS},
                {"id", TRACE_FIELD_ID},
                {"id2", KEY_ID_PAIR},
                {"scope", TRACE_FIELD_SCOPE},
                {"bp", TRACE_FIELD_BINDING_POINT},
                {"bind_id", TRACE_FIELD_BIND_ID},
                {"flow_in", TRACE_FIELD_FLOW_IN},
                {"flow_out", TRACE_FIELD_FLOW_OUT},
                {"sf", TRACE_FIELD_STACK_FRAME},
                {"weight", TRACE_FIELD_WEIGHT},
                {"parent", TRACE_FIELD_PARENT}};
#pragma GCC unroll 20
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (is_word(text, size, keys[i].word))
            return keys[i].key;
    }
    return KEY_OTHER;
}

/* Text stops at a zero byte, and is never cut inside a character. */
static size_t kept_size(const char *text, size_t size, size_t limit_bytes)
{
    size_t kept = MIN(size, limit_bytes);
    while (kept > 0 && kept < size && (text[kept] & 0xc0) == 0x80)
        kept--;
    return kept;
}

static void add_argument_text(GString *arguments, const char *text, size_t size, size_t limit_bytes)
{
    g_string_append_len(arguments, text, strnlen(text, kept_size(text, size, limit_bytes)));
    g_string_append_c(arguments, '\0');
}

static bool is_among_arguments(const Reader *reader)
{
    return reader->inner == KEY_ARGUMENTS;
}

static void take_argument_key(Reader *reader, const char *text, size_t size)
{
    if (g_string_truncate(reader->path, reader->containers[reader->depth].path_bytes)->len > 0)
        g_string_append_c(reader->path, '.');
    g_string_append_len(reader->path, text, kept_size(text, size, TRACE_KEY_KEPT_BYTES));
}

/* Before each value among the arguments. */
static void number_element(Reader *reader)
{
    Container *container = &reader->containers[reader->depth];
    if (container->next_index >= 0)
        g_string_append_printf(g_string_truncate(reader->path, container->path_bytes), "[%ld]",
                               container->next_index++);
}

static void add_argument(Reader *reader, const char *text, size_t size, bool is_number)
{
    TraceEvent *event = &reader->event;
    if (event->argument_count++ == TRACE_ARGUMENTS_KEPT)
        reader->usual_bytes = event->arguments->len;
    /* The phase may come after the arguments. */
    event->lacks_arguments |= event->argument_count > TRACE_ARGUMENTS_KEPT &&
                              (event->arguments->len > TRACE_PROFILE_KEPT_BYTES ||
                               !strchr("P", *event->fields[TRACE_FIELD_PHASE]) ||
                               !g_str_has_prefix(reader->path->str, "data."));
    if (event->lacks_arguments)
        return;
    number_element(reader);
    g_string_append_c(event->arguments, is_number);
    add_argument_text(event->arguments, reader->path->str, reader->path->len, TRACE_KEY_KEPT_BYTES);
    add_argument_text(event->arguments, text, size, TRACE_TEXT_KEPT_BYTES);
    event->is_cut |= size > TRACE_TEXT_KEPT_BYTES;
}

static int file_key(Reader *reader, const unsigned char *text, size_t size)
{
    if (is_word(text, size, "systemTraceEvents"))
        reader->visitor->skip("sections of system trace", reader->visitor->context);
    bool is_event = reader->in_event && *reader->event.fields[TRACE_FIELD_PHASE];
    if (!is_event && is_word(text, size, "samples"))
        return KEY_SAMPLES;
    if (!is_event && is_word(text, size, "stackFrames"))
        return KEY_STACK_FRAMES;
    if (!is_word(text, size, "traceEvents"))
        return reader->in_event ? event_key(text, size) : KEY_OTHER;
    reader->in_event = false;
    return KEY_EVENTS;
}

static int take_key(void *context, const unsigned char *text, size_t size)
{
    Reader *reader = context;
    int level = reader->in_event ? reader->depth - reader->list_depth : 0;
    reader->saw_token = true;
    reader->key = KEY_OTHER;
    if (reader->depth == 1)
        reader->key = file_key(reader, text, size);
    else if (reader->list == KEY_STACK_FRAMES && reader->depth == reader->list_depth)
        *(char *)mempcpy(reader->event.fields[TRACE_FIELD_ID], text,
                         MIN(size, TRACE_TEXT_KEPT_BYTES)) = '\0';
    else if (level == 1 && reader->list == KEY_STACK_FRAMES && is_word(text, size, "category"))
        reader->key = TRACE_FIELD_CATEGORY;
    else if (level == 1)
        reader->key = event_key(text, size);
    else if (is_among_arguments(reader))
        take_argument_key(reader, (const char *)text, size);
    else if (level == 2 && reader->inner == KEY_ID_PAIR)
        reader->key = is_word(text, size, "global") ? TRACE_FIELD_ID : TRACE_FIELD_LOCAL_ID;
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

static inline int take_value(Reader *reader, const char *text, size_t size, bool is_number)
{
    TraceEvent *event = &reader->event;
    if (reader->key < TRACE_FIELD_COUNT) {
        size_t kept = kept_size(text, size, TRACE_TEXT_KEPT_BYTES);
        *(char *)mempcpy(event->fields[reader->key], text, kept) = '\0';
        event->is_cut |= kept < size;
    } else if (is_among_arguments(reader)) {
        add_argument(reader, text, size, is_number);
    }
    return size <= TRACE_STRING_LIMIT_BYTES ? take_other(reader) : refuse_string(reader);
}

static int take_null(void *context)
{
    if (is_among_arguments(context))
        add_argument(context, "null", strlen("null"), false);
    return take_other(context);
}

static int take_flag(void *context, int value)
{
    const char *word = value ? "true" : "false";
    return take_value(context, word, strlen(word), false);
}

static int take_number(void *context, const char *text, size_t size)
{
    return take_value(context, text, size, true);
}

static int take_string(void *context, const unsigned char *text, size_t size)
{
    return take_value(context, (const char *)text, size, false);
}

static int descend(Reader *reader, bool is_array)
{
    if (is_among_arguments(reader)) {
        number_element(reader);
    } else if (reader->in_event && reader->depth == reader->list_depth + 1) {
        reader->inner = reader->key;
        g_string_truncate(reader->path, 0);
    }
    reader->saw_token = true;
    reader->key = KEY_OTHER;
    reader->containers[++reader->depth] = (Container){reader->path->len, is_array ? 0 : -1};
    return reader->depth <= TRACE_NESTING_LIMIT ||
           error_set(&reader->error, "values nest over %d deep, which is the limit; flatten them",
                     TRACE_NESTING_LIMIT);
}

static void ascend(Reader *reader)
{
    reader->saw_token = true;
    if (is_among_events(reader)) {
        reader->list_depth = 0;
        reader->list = KEY_OTHER;
    }
    if (--reader->depth == reader->list_depth + 1)
        reader->inner = KEY_OTHER;
}

static void open_list(Reader *reader)
{
    reader->list = reader->key;
    reader->list_depth = reader->depth + 1;
    reader->in_event = false;
}

static int open_object(void *context)
{
    Reader *reader = context;
    if (reader->key == KEY_STACK_FRAMES) {
        open_list(reader);
    } else if (reader->depth == reader->list_depth) {
        TraceEvent *event = &reader->event;
        for (int field = 0; field < TRACE_FIELD_COUNT; field++) {
            if (field != TRACE_FIELD_ID || reader->list != KEY_STACK_FRAMES)
                event->fields[field][0] = '\0';
        }
        if (reader->list == KEY_SAMPLES)
            strcpy(event->fields[TRACE_FIELD_PHASE], "P");
        event->is_cut = event->lacks_arguments = false;
        event->argument_count = event->arguments->len = 0;
        reader->in_event = true;
    }
    return descend(reader, false);
}

static int close_object(void *context)
{
    Reader *reader = context;
    ascend(reader);
    if (!reader->in_event || reader->depth != reader->list_depth)
        return true;
    reader->in_event = false;
    TraceEvent *event = &reader->event;
    if (reader->list == KEY_STACK_FRAMES) {
        reader->visitor->take_stack_frame(event, reader->visitor->context);
        return true;
    }
    if (event->argument_count > TRACE_ARGUMENTS_KEPT && *event->fields[TRACE_FIELD_PHASE] != 'P') {
        g_string_truncate(event->arguments, reader->usual_bytes);
        event->lacks_arguments = true;
    }
    reader->had_list |= *event->fields[TRACE_FIELD_PHASE] != '\0';
    return reader->visitor->take_event(event, reader->visitor->context, &reader->error);
}

static int open_array(void *context)
{
    Reader *reader = context;
    if (reader->depth == 0 || reader->key == KEY_EVENTS) {
        open_list(reader);
        reader->had_list = true;
    } else if (reader->key == KEY_SAMPLES) {
        open_list(reader);
    } else {
        take_other(reader);
    }
    return descend(reader, true);
}

static int close_array(void *context)
{
    ascend(context);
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

static bool parse_json(Reader *reader, yajl_handle parser, const char *text, size_t size)
{
    bool parsed = yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok;
    count_lines(reader, text, parsed ? size : MIN(size, yajl_get_bytes_consumed(parser)));
    if (parsed || reader->error)
        return parsed;
    if (!reader->had_list && reader->depth == 0)
        return error_set(&reader->error, "this is neither perf.data nor a trace in Chrome's JSON");
    unsigned char *message = yajl_get_error(parser, false, NULL, 0);
    const char *cause = strchr((char *)message, ':') + 2;
    g_autofree char *words = g_strchomp(g_strdup(cause));
    yajl_free_error(parser, message);
    return error_set(&reader->error, "this is not JSON (%s); mend it, or write the trace again",
                     g_str_has_suffix(words, ".") ? (*strrchr(words, '.') = '\0', words) : words);
}

static bool is_in_bare_word(char letter)
{
    return g_ascii_isalpha(letter) || letter == '-';
}

/* How Python, JavaScript and printf write a number that JSON has no word for. */
static bool is_not_finite(const char *word, size_t size)
{
    size_t sign = *word == '-';
    return (size - sign == 3 && g_ascii_strncasecmp(word + sign, "nan", 3) == 0) ||
           ((size - sign == 3 || size - sign == 8) &&
            g_ascii_strncasecmp(word + sign, "infinity", size - sign) == 0);
}

/* Gives the parser each bare NaN or Infinity as a string. */
static bool parse_block(Reader *reader, yajl_handle parser, const char *text, size_t size)
{
    const char *end = text + size;
    bool in_string = reader->in_string;
    const char *at = text + reader->is_escaped;
    reader->saw_token = false;
    for (; at < end; at++) {
        in_string ^= *at == '"';
        if (G_UNLIKELY(*at == '\\'))
            at++;
        else if (!in_string && ((*at | ' ') == 'n' || (*at | ' ') == 'i')) {
            const char *word = at - (at > text && at[-1] == '-');
            while (at + 1 < end && is_in_bare_word(at[1]))
                at++;
            int word_bytes = at + 1 - word;
            if (!is_not_finite(word, word_bytes))
                continue;
            char quoted[BARE_WORD_LIMIT_BYTES + sizeof "\"\""];
            if (!parse_json(reader, parser, text, word - text) ||
                !parse_json(reader, parser, quoted,
                            g_snprintf(quoted, sizeof quoted, "\"%.*s\"", word_bytes, word)))
                return false;
            reader->offset_bytes -= strlen("\"\"");
            text = at + 1;
        }
    }
    reader->in_string = in_string;
    reader->is_escaped = at > end;
    return parse_json(reader, parser, text, end - text);
}

static bool check_end(Reader *reader, gzFile file, char last)
{
    int status;
    const char *message = gzerror(file, &status);
    if (status != Z_OK)
        return error_set(&reader->error, "cannot read on (%s); check the file",
                         strrchr(message, ':') ? strrchr(message, ':') + 2 : message);
    if (reader->offset_bytes == 0)
        return error_set(&reader->error, "the file is empty");
    bool is_between_events = !reader->in_event && (reader->depth <= 1 || is_among_events(reader));
    if (reader->depth > 0 && !(is_between_events && strchr("[]},", last)))
        return error_set(&reader->error,
                         "the file ends inside a value; cut it after the last whole event");
    return reader->had_list ||
           error_set(
               &reader->error,
               "this is not a Chrome trace, which is an array of events, an event on each line, or an object with \"traceEvents\"");
}

static bool parse_file(Reader *reader, yajl_handle parser, gzFile file)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    size_t token_bytes = 0;
    char last = ' ';
    for (int size; (size = gzread(file, block, BLOCK_BYTES)) > 0;) {
        /* A bare word is not split between blocks. */
        for (int held = 0; size == BLOCK_BYTES - held && held < BARE_WORD_LIMIT_BYTES &&
                           is_in_bare_word(block[size - 1]);
             held++)
            gzungetc(block[--size], file);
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
    static const yajl_callbacks callbacks = {.yajl_null = take_null,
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
    g_autoptr(GString) path_of_argument = g_string_new(NULL);
    Reader reader = {.visitor = visitor,
                     .path = path_of_argument,
                     .event.arguments = arguments,
                     .key = KEY_OTHER,
                     .inner = KEY_OTHER,
                     .line = 1};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
    /* A capture's text may be any bytes. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    bool parsed = parse_file(&reader, parser, file);
    yajl_free(parser);
    gzclose(file);
    if (!parsed)
        g_propagate_prefixed_error(
            error, reader.error, "%s, line %ld, column %ld (byte %ld): ", path, reader.line,
            MAX(reader.offset_bytes - reader.line_start, 1), reader.offset_bytes);
    return parsed;
}
