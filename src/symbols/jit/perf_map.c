#include "symbols/jit/perf_map.h"

/* A longer line is cut to this. */
#define LINE_LIMIT_BYTES 4096

static void add_line(Bytes text, JitSymbols *symbols)
{
    g_autofree char *line =
        g_strndup((const char *)text.start, MIN(text.size_bytes, LINE_LIMIT_BYTES));
    char *size_text, *name;
    uint64_t start = g_ascii_strtoull(line, &size_text, 16);
    uint64_t size_bytes = g_ascii_strtoull(size_text, &name, 16);
    if (g_ascii_isspace(*size_text) && name > size_text && g_ascii_isspace(*name))
        jit_symbols_add(symbols,
                        &(JitSymbol){{start, start + size_bytes}, .name = g_strstrip(name)});
}

void perf_map_read(Bytes *text, bool is_last, JitSymbols *symbols)
{
    while (text->size_bytes) {
        const uint8_t *end = memchr(text->start, '\n', text->size_bytes);
        if (!end && !is_last && text->size_bytes < LINE_LIMIT_BYTES)
            return;
        add_line(bytes_take(text, end ? (size_t)(end + 1 - text->start) : text->size_bytes),
                 symbols);
    }
}
