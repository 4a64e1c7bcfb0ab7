#include "symbols/jit/jitdump.h"

#define RECORD_LIMIT_BYTES (32 << 20)

/* V8 pads its header with this. It gives lines the addresses that they have in the ELF file that
 * "perf inject" makes, where code follows the ELF header. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 64

void jitdump_destroy(Jitdump *dump)
{
    g_clear_pointer(&dump->lines, g_bytes_unref);
    g_clear_pointer(&dump->eh_frame, g_bytes_unref);
}

/* Returns NULL if the text has no end. */
static const char *take_text(Bytes *bytes)
{
    const uint8_t *end = bytes->size_bytes ? memchr(bytes->start, 0, bytes->size_bytes) : NULL;
    return end ? (const char *)bytes_take(bytes, end + 1 - bytes->start).start : NULL;
}

static Bytes bytes_of(GBytes *bytes)
{
    return bytes ? (Bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)} : (Bytes){0};
}

static void keep(GBytes **kept, Bytes bytes)
{
    g_bytes_unref(*kept);
    *kept = g_bytes_new(bytes.start, bytes.size_bytes);
}

/* Returns false if there are too few bytes. */
static bool peek(Bytes bytes, void *item, size_t size_bytes)
{
    return bytes.size_bytes >= size_bytes && memcpy(item, bytes.start, size_bytes);
}

static bool take(Bytes *bytes, void *item, size_t size_bytes)
{
    return peek(bytes_take(bytes, size_bytes), item, size_bytes);
}

static void read_header(Jitdump *dump, Bytes *bytes)
{
    JitdumpHeader header;
    if (!peek(*bytes, &header, sizeof header))
        return;
    dump->line_bias = header.padding == V8_PADDING ? V8_LINE_BIAS : 0;
    dump->is_timed = !(header.flags & JITDUMP_PROCESSOR_CLOCK);
    dump->is_damaged = header.magic != JITDUMP_MAGIC || header.size_bytes < sizeof header ||
                       header.size_bytes > RECORD_LIMIT_BYTES;
    dump->has_header = !dump->is_damaged && header.size_bytes <= bytes->size_bytes;
    if (dump->has_header)
        bytes_take(bytes, header.size_bytes);
}

static void read_load(Jitdump *dump, Bytes record, JitSymbols *symbols)
{
    JitdumpLoad load;
    const char *name = take(&record, &load, sizeof load) ? take_text(&record) : NULL;
    if (name) {
        Bytes lines = bytes_of(dump->lines);
        bool has_lines = bytes_take_fixed(&lines, 8) == load.address;
        jit_symbols_add(symbols, &(JitSymbol){{load.address, load.address + load.size_bytes},
                                              name,
                                              has_lines ? lines : (Bytes){0},
                                              load.address + dump->line_bias,
                                              .eh_frame = bytes_of(dump->eh_frame)});
    }
    jitdump_destroy(dump);
}

static void read_move(Bytes record, JitSymbols *symbols)
{
    bytes_take(&record, 16); /* the pid, the tid and the virtual address */
    uint64_t from = bytes_take_fixed(&record, 8);
    jit_symbols_move(symbols, from, bytes_take_fixed(&record, 8));
}

/* The specification puts .eh_frame_hdr first, but perf and all compilers put it last. */
static void read_unwinding(Jitdump *dump, Bytes record)
{
    uint64_t size_bytes = bytes_take_fixed(&record, 8);
    uint64_t index_bytes = bytes_take_fixed(&record, 8);
    bytes_take(&record, 8); /* how much of it is mapped */
    keep(&dump->eh_frame, bytes_take(&record, size_bytes - MIN(index_bytes, size_bytes)));
}

bool jitdump_read(Jitdump *dump, Bytes *bytes, int64_t until_ns, int64_t read_ns,
                  JitSymbols *symbols)
{
    if (!dump->has_header && !dump->is_damaged)
        read_header(dump, bytes);
    JitdumpRecord header;
    while (dump->has_header && !dump->is_damaged && peek(*bytes, &header, sizeof header)) {
        dump->is_damaged =
            header.size_bytes < sizeof header || header.size_bytes > RECORD_LIMIT_BYTES;
        if (dump->is_damaged || header.size_bytes > bytes->size_bytes)
            break;
        /* A time after the reading is of some other clock. */
        if (dump->is_timed && header.time_ns > until_ns && header.time_ns <= read_ns)
            return true;
        Bytes record = bytes_take(bytes, header.size_bytes);
        bytes_take(&record, sizeof header);
        if (header.kind == JITDUMP_LOAD)
            read_load(dump, record, symbols);
        else if (header.kind == JITDUMP_MOVE)
            read_move(record, symbols);
        else if (header.kind == JITDUMP_DEBUG_INFO)
            keep(&dump->lines, record);
        else if (header.kind == JITDUMP_UNWINDING_INFO)
            read_unwinding(dump, record);
    }
    return false;
}

/* A table with any bad entry is left out whole: node 20 writes freed memory into some. */
bool jitdump_find_line(const JitSymbol *symbol, uint64_t address, const char **file, int64_t *line)
{
    Bytes entries = symbol->lines;
    const char *latest_file = NULL, *found_file = NULL;
    uint64_t found_offset = 0;
    uint32_t found_line = 0;
    for (uint64_t count = bytes_take_fixed(&entries, 8); count > 0; count--) {
        JitdumpLine entry;
        if (!take(&entries, &entry, sizeof entry))
            return false;
        uint64_t offset = entry.address - symbol->line_base;
        const char *name = take_text(&entries);
        if (g_strcmp0(name, JITDUMP_SAME_FILE) != 0)
            latest_file = name && g_utf8_validate(name, -1, NULL) ? name : NULL;
        if (!latest_file || offset > symbol->range.end - symbol->range.start)
            return false;
        if (offset <= address - symbol->range.start && offset >= found_offset) {
            found_offset = offset;
            found_file = latest_file;
            found_line = entry.line;
        }
    }
    if (!found_file || !*found_file)
        return false;
    *file = found_file;
    *line = found_line;
    return true;
}
