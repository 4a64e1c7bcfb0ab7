/* CPython 3.11 to 3.13. */
#include "symbols/scripts/runtime.h"

/* The kinds of entry in co_linetable, as CPython's locations.md has them. */
#define ONE_LINE_FIRST 10
#define NO_COLUMNS 13
#define LONG_FORM 14
#define NO_LOCATION 15

static bool is_version(const ScriptBinary *binary, unsigned minor, char **relative)
{
    uint64_t address;
    if (!script_binary_symbol(binary, "_PyEval_EvalFrameDefault", &address))
        return false;
    uint32_t version = 0;
    Elf_Data *data = script_binary_symbol(binary, "Py_Version", &address)
                         ? elf_getdata(binary->constants.handle, NULL)
                         : NULL;
    if (data && data->d_buf)
        piece_read((Piece){data->d_buf, data->d_size},
                   (address - binary->constants.header.sh_addr) / sizeof version, sizeof version,
                   &version);
    if (script_binary_symbol(binary, "_Py_MergeZeroLocalRefcount", &address))
        *relative = g_strdup("free-threaded CPython");
    else if (script_binary_symbol(binary, "_Py_ForgetReference", &address))
        *relative = g_strdup("CPython with reference tracing");
    else if (version >> 16 == (3 << 8 | minor))
        return true;
    else
        *relative = version ? g_strdup_printf("CPython %u.%u", version >> 24, version >> 16 & 0xff)
                            : g_strdup("CPython before 3.11");
    return false;
}

static bool is_3_11(const ScriptBinary *binary, char **relative)
{
    return is_version(binary, 11, relative);
}

static bool is_3_12(const ScriptBinary *binary, char **relative)
{
    return is_version(binary, 12, relative);
}

static bool is_3_13(const ScriptBinary *binary, char **relative)
{
    return is_version(binary, 13, relative);
}

static char *decode(const ScriptFunction *function, enum ScriptPiece piece)
{
    GString *text = g_string_new(NULL);
    uint32_t character;
    for (size_t i = 0; piece_read(function->pieces[piece], i,
                                  function->header.character_bytes[piece], &character);
         i++)
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    return g_string_free(text, FALSE);
}

/* The file's own name; for a package, with its folder's. */
static char *short_file_name(const char *file)
{
    g_autofree char *base = g_path_get_basename(file), *folder = g_path_get_dirname(file);
    g_autofree char *package = g_path_get_basename(folder);
    return g_build_filename(g_str_equal(base, "__init__.py") ? package : "", base, NULL);
}

/* Every file's own code is called <module>, which says nothing without the file. */
static void name(ScriptFunction *function, ScriptSources *sources)
{
    g_autofree char *file = decode(function, SCRIPT_FILE);
    g_autofree char *own = decode(function, SCRIPT_NAME), *place = short_file_name(file);
    function->name = *own == '<' ? g_strconcat(place, ":", own, NULL) : g_steal_pointer(&own);
    function->file = script_sources_locate(sources, file);
}

static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
    uint64_t value = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* The first byte of an entry, and no other, has its top bit set. */
static int64_t line(const ScriptFunction *function, uint32_t position)
{
    Piece table = function->pieces[SCRIPT_LINES];
    const uint8_t *end = table.bytes + table.size_bytes;
    int64_t number = function->header.first_line;
    uint64_t covered = 0;
    for (const uint8_t *at = table.bytes; at < end; at++) {
        if (!(*at & 128))
            continue;
        int kind = *at >> 3 & 15;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            number += read_signed(at + 1, end);
        else if (kind >= ONE_LINE_FIRST && kind < NO_COLUMNS)
            number += kind - ONE_LINE_FIRST;
        covered += (*at & 7) + 1;
        if (covered > position)
            return kind == NO_LOCATION ? 0 : number;
    }
    return 0;
}

const ScriptRuntime python_3_11_runtime = {
    .language = "python", .is_in = is_3_11, .name = name, .line = line};
const ScriptRuntime python_3_12_runtime = {
    .language = "python", .is_in = is_3_12, .name = name, .line = line};
const ScriptRuntime python_3_13_runtime = {
    .language = "python", .is_in = is_3_13, .name = name, .line = line};
