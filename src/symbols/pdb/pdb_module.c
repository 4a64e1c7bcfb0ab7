#include "symbols/pdb/pdb_module.h"

#include "symbols/binary/ranges.h"

#define C13_SIGNATURE 4
#define NAMES_HEADER_BYTES 12
#define INLINE_DEPTH_LIMIT 256
#define LINE_MASK 0xffffff
#define FIRST_HIDDEN_LINE 0xf00f00 /* this and 0xfeefee mark code that has no line */
#define NO_FILE UINT32_MAX

enum {
    S_LPROC32 = 0x110f,
    S_GPROC32 = 0x1110,
    S_SEPCODE = 0x1132,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
    S_INLINESITE = 0x114d,
    S_INLINESITE2 = 0x115d
};

enum {
    DEBUG_S_LINES = 0xf2,
    DEBUG_S_FILECHKSMS = 0xf4,
    DEBUG_S_INLINEELINES = 0xf6
};

/* The steps of the program that gives an inlined call's addresses and lines. */
typedef enum Annotation {
    ANNOTATION_END,
    SET_OFFSET,
    SET_OFFSET_BASE,
    ADD_OFFSET,
    SET_LENGTH,
    SET_FILE,
    ADD_LINE,
    ADD_OFFSET_AND_LINE = 11,
    SET_LENGTH_AND_ADD_OFFSET
} Annotation;

typedef struct SourceLine {
    uint32_t file; /* an offset among the module's checksums */
    uint32_t number;
} SourceLine;

typedef struct Procedure {
    AddressRange range;
    uint64_t parent_address; /* of code that was split from a function; else 0 */
    const char *name;
    uint32_t type_index;
    uint32_t first_child; /* offsets among the symbols */
    uint32_t end;
} Procedure;

typedef struct LineRange {
    AddressRange range; /* ends with its function; the next line's start cuts it short */
    SourceLine line;
} LineRange;

typedef struct Inlinee {
    uint64_t id;
    SourceLine start;
} Inlinee;

struct PdbModule {
    const PdbTables *tables;
    uint8_t *bytes;
    Bytes symbols;
    Bytes checksums;
    GArray *procedures;
    GArray *lines;
    GArray *inlinees; /* by id */
};

uint64_t pdb_address(const PdbTables *tables, uint32_t section, uint32_t offset)
{
    if (section - 1 >= tables->section_addresses->len)
        return 0;
    return (uint64_t)g_array_index(tables->section_addresses, uint32_t, section - 1) + offset;
}

uint64_t pdb_take_address(const PdbTables *tables, Bytes *bytes)
{
    uint32_t offset = bytes_take_fixed(bytes, 4);
    return pdb_address(tables, bytes_take_fixed(bytes, 2), offset);
}

/* Returns the kind of the record at `offset`, which it moves to the next; or 0. */
static unsigned take_symbol(const PdbModule *module, uint32_t *offset, Bytes *body)
{
    Bytes rest = module->symbols;
    bytes_take(&rest, *offset);
    size_t size_bytes = bytes_take_fixed(&rest, 2);
    *body = bytes_take(&rest, size_bytes);
    *offset += 2 + size_bytes;
    return body->size_bytes == size_bytes ? bytes_take_fixed(body, 2) : 0;
}

static bool read_procedures(PdbModule *module)
{
    for (uint32_t offset = sizeof(uint32_t); offset < module->symbols.size_bytes;) {
        Bytes body;
        unsigned kind = take_symbol(module, &offset, &body);
        if (!kind)
            return false;
        if (kind != S_LPROC32 && kind != S_GPROC32 && kind != S_LPROC32_ID &&
            kind != S_GPROC32_ID && kind != S_SEPCODE)
            continue;
        bytes_take(&body, 4);
        Procedure procedure = {.first_child = offset, .end = bytes_take_fixed(&body, 4)};
        bytes_take(&body, kind == S_SEPCODE ? 0 : 4);
        uint32_t size_bytes = bytes_take_fixed(&body, 4);
        if (kind == S_SEPCODE) {
            bytes_take(&body, 4);
            uint32_t own_offset = bytes_take_fixed(&body, 4);
            uint32_t parent_offset = bytes_take_fixed(&body, 4);
            procedure.range.start =
                pdb_address(module->tables, bytes_take_fixed(&body, 2), own_offset);
            procedure.parent_address =
                pdb_address(module->tables, bytes_take_fixed(&body, 2), parent_offset);
        } else {
            bytes_take(&body, 8);
            procedure.type_index = bytes_take_fixed(&body, 4);
            procedure.range.start = pdb_take_address(module->tables, &body);
            bytes_take(&body, 1);
            if (!(procedure.name = bytes_take_text(&body)))
                return false;
        }
        procedure.range.end = procedure.range.start + size_bytes;
        if (procedure.range.start && size_bytes)
            g_array_append_val(module->procedures, procedure);
    }
    return true;
}

static void read_lines(PdbModule *module, Bytes body)
{
    uint64_t start = pdb_take_address(module->tables, &body);
    bytes_take(&body, 2);
    uint64_t end = start + bytes_take_fixed(&body, 4);
    LineRange first = {{end, end}, {NO_FILE, 0}};
    while (start && body.size_bytes) {
        uint32_t file = bytes_take_fixed(&body, 4);
        uint32_t count = bytes_take_fixed(&body, 4);
        Bytes block = bytes_take(&body, bytes_take_fixed(&body, 4) - 3 * sizeof(uint32_t));
        for (; count && block.size_bytes; count--) {
            LineRange item = {{start + bytes_take_fixed(&block, 4), end}, {file, 0}};
            item.line.number = bytes_take_fixed(&block, 4) & LINE_MASK;
            if (item.range.start < end)
                g_array_append_val(module->lines, item);
            if (item.range.start < first.range.start)
                first = item;
        }
    }
    /* clang writes no entry for a function's start if that is inlined code. */
    if (first.range.start > start && first.range.start < end) {
        first.range.start = start;
        g_array_append_val(module->lines, first);
    }
}

static void read_inlinees(PdbModule *module, Bytes body)
{
    bool has_more_files = bytes_take_fixed(&body, 4);
    while (body.size_bytes) {
        Inlinee inlinee = {.id = bytes_take_fixed(&body, 4)};
        inlinee.start.file = bytes_take_fixed(&body, 4);
        inlinee.start.number = bytes_take_fixed(&body, 4);
        if (has_more_files)
            bytes_take(&body, bytes_take_fixed(&body, 4) * sizeof(uint32_t));
        g_array_append_val(module->inlinees, inlinee);
    }
}

static bool read_subsections(PdbModule *module, Bytes rest)
{
    while (rest.size_bytes) {
        uint32_t kind = bytes_take_fixed(&rest, 4);
        size_t size_bytes = bytes_take_fixed(&rest, 4);
        Bytes body = bytes_take(&rest, size_bytes);
        bytes_take(&rest, -size_bytes % 4);
        if (body.size_bytes != size_bytes)
            return false;
        if (kind == DEBUG_S_LINES)
            read_lines(module, body);
        else if (kind == DEBUG_S_INLINEELINES)
            read_inlinees(module, body);
        else if (kind == DEBUG_S_FILECHKSMS)
            module->checksums = body;
    }
    return true;
}

PdbModule *pdb_module_new(const PdbTables *tables, const PdbModulePlace *place)
{
    uint64_t lines_offset = (uint64_t)place->symbol_bytes + place->old_line_bytes;
    uint8_t *bytes = msf_read_new(tables->msf, place->stream, 0, lines_offset + place->line_bytes);
    if (!bytes)
        return NULL;
    PdbModule *module = g_new(PdbModule, 1);
    *module = (PdbModule){tables,
                          bytes,
                          {bytes, place->symbol_bytes},
                          .procedures = g_array_new(FALSE, FALSE, sizeof(Procedure)),
                          .lines = g_array_new(FALSE, FALSE, sizeof(LineRange)),
                          .inlinees = g_array_new(FALSE, FALSE, sizeof(Inlinee))};
    if (bytes_take_fixed(&(Bytes){bytes, place->symbol_bytes}, 4) != C13_SIGNATURE ||
        !read_procedures(module) ||
        !read_subsections(module, (Bytes){bytes + lines_offset, place->line_bytes})) {
        pdb_module_free(module);
        return NULL;
    }
    ranges_sort(module->procedures);
    ranges_sort(module->lines);
    ranges_sort(module->inlinees);
    return module;
}

void pdb_module_free(PdbModule *module)
{
    g_array_unref(module->procedures);
    g_array_unref(module->lines);
    g_array_unref(module->inlinees);
    g_free(module->bytes);
    g_free(module);
}

static uint32_t take_compressed(Bytes *bytes)
{
    uint32_t value = bytes_take_byte(bytes);
    int more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    value &= more == 0 ? 0x7f : more == 1 ? 0x3f : 0x1f;
    while (more--)
        value = value << 8 | bytes_take_byte(bytes);
    return value;
}

static uint32_t to_signed(uint32_t value)
{
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Takes the inlined function's first line, and returns whether the call covers `wanted`, an offset
 * in the procedure. If so, `line` becomes the line there. */
static bool run_annotations(Bytes steps, uint32_t wanted, SourceLine *line)
{
    SourceLine next = *line;
    uint32_t offset = 0;
    bool is_open = false; /* a run of code has started at or before `wanted`, and has not ended */
    for (uint32_t step; (step = take_compressed(&steps)) != ANNOTATION_END;) {
        uint32_t operand = take_compressed(&steps);
        uint32_t length = 0;
        switch (step) {
        case SET_OFFSET:
            offset = operand;
            continue;
        case SET_OFFSET_BASE: /* the rest is about code that was split off */
            if (operand)
                return false;
            continue;
        case SET_FILE:
            next.file = operand;
            continue;
        case ADD_LINE:
            next.number += to_signed(operand);
            continue;
        case SET_LENGTH:
            offset += operand;
            if (is_open && wanted < offset)
                return true;
            is_open = false;
            continue;
        case ADD_OFFSET:
            offset += operand;
            break;
        case ADD_OFFSET_AND_LINE:
            offset += operand & 15;
            next.number += to_signed(operand >> 4);
            break;
        case SET_LENGTH_AND_ADD_OFFSET:
            length = operand;
            offset += take_compressed(&steps);
            break;
        default:
            continue;
        }
        if (wanted < offset)
            return is_open;
        *line = next;
        if (wanted - offset < length)
            return true;
        is_open = step != SET_LENGTH_AND_ADD_OFFSET;
    }
    return false;
}

static char *file_path(const PdbModule *module, uint32_t file)
{
    Bytes checksum = module->checksums;
    bytes_take(&checksum, file);
    if (checksum.size_bytes < sizeof(uint32_t))
        return NULL;
    char *path = msf_read_text(module->tables->msf, module->tables->names_stream,
                               NAMES_HEADER_BYTES + bytes_take_fixed(&checksum, 4));
    return path ? g_strdelimit(path, "\\", '/') : NULL;
}

/* A procedure's record has no line, so its type tells it from its overloads. That is also what
 * makes an inlined copy the same function. */
static void add_place(const PdbModule *module, const char *name, uint32_t type_index,
                      uint32_t function_file, SourceLine line, CodeLocations *places)
{
    g_autofree char *home = file_path(module, function_file);
    g_autofree char *file = file_path(module, line.file);
    code_locations_add(places,
                       &(CodeLocation){name, name, home, .variant = type_index, .file = file,
                                       .line = line.number < FIRST_HIDDEN_LINE ? line.number : 0});
}

static SourceLine inlinee_start(const PdbModule *module, uint32_t id)
{
    const Inlinee *items = (const Inlinee *)module->inlinees->data;
    size_t at = PARTITION_POINT(i, module->inlinees->len, items[i].id < id);
    return at < module->inlinees->len && items[at].id == id ? items[at].start
                                                            : (SourceLine){NO_FILE, 0};
}

static void add_inlined_calls(PdbModule *module, const Procedure *procedure, uint64_t address,
                              CodeLocations *places)
{
    Inlinee calls[INLINE_DEPTH_LIMIT];
    size_t count = 0;
    uint32_t end = procedure->end;
    for (uint32_t offset = procedure->first_child; offset < end && count < INLINE_DEPTH_LIMIT;) {
        Bytes body;
        unsigned kind = take_symbol(module, &offset, &body);
        if (!kind)
            break;
        if (kind != S_INLINESITE && kind != S_INLINESITE2)
            continue;
        bytes_take(&body, 4);
        uint32_t site_end = bytes_take_fixed(&body, 4);
        uint32_t id = bytes_take_fixed(&body, 4);
        bytes_take(&body, kind == S_INLINESITE2 ? 4 : 0);
        SourceLine line = inlinee_start(module, id);
        if (run_annotations(body, address - procedure->range.start, &line)) {
            calls[count++] = (Inlinee){id, line};
            end = site_end;
        } else {
            offset = MAX(offset, site_end);
        }
    }
    while (count--) {
        uint32_t type_index;
        g_autofree char *name =
            pdb_types_function_name(module->tables->types, calls[count].id, &type_index);
        if (name)
            add_place(module, name, type_index, inlinee_start(module, calls[count].id).file,
                      calls[count].start, places);
    }
}

static SourceLine line_at(const PdbModule *module, uint64_t address)
{
    const LineRange *found = ranges_find(module->lines, address);
    return found ? found->line : (SourceLine){NO_FILE, 0};
}

bool pdb_module_describe(PdbModule *module, uint64_t address, CodeLocations *places)
{
    const Procedure *part = ranges_find(module->procedures, address);
    const Procedure *procedure =
        part && !part->name ? ranges_find(module->procedures, part->parent_address) : part;
    if (!procedure || !procedure->name || !*procedure->name)
        return false;
    if (procedure == part)
        add_inlined_calls(module, procedure, address, places);
    g_autofree char *name = g_utf8_make_valid(procedure->name, -1);
    add_place(module, name, procedure->type_index, line_at(module, procedure->range.start).file,
              line_at(module, address), places);
    return true;
}
