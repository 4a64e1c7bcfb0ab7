#include "symbols/scripts/runtime.h"

#include "arch/scripts.h"
#include "symbols/binary/function_ranges.h"

const ScriptRuntime *const script_runtimes[SCRIPT_RUNTIME_COUNT] = {
    [SCRIPT_PYTHON_3_11] = &python_3_11_runtime, [SCRIPT_PYTHON_3_12] = &python_3_12_runtime,
    [SCRIPT_PYTHON_3_13] = &python_3_13_runtime, [SCRIPT_LUAJIT] = &luajit_runtime,
    [SCRIPT_LUA_5_1] = &lua_5_1_runtime,         [SCRIPT_LUA_5_4] = &lua_5_4_runtime};

/* Larger constants are data that was linked in, and searching them would hold up the recorder. */
#define SEARCH_LIMIT_BYTES (64 << 20)
#define EVALUATOR_LEAST_BYTES 2048

static Piece section_bytes(Elf *elf, const char *name, ElfSection *section)
{
    Elf_Data *data =
        elf_file_find_section(elf, name, section) ? elf_getdata(section->handle, NULL) : NULL;
    return data && data->d_buf ? (Piece){data->d_buf, data->d_size}
                               : (Piece){(const uint8_t *)"", 0};
}

static const char *find_text(Piece piece, const char *start)
{
    const uint8_t *found =
        memmem(piece.bytes, MIN(piece.size_bytes, SEARCH_LIMIT_BYTES), start, strlen(start));
    return found && memchr(found, 0, piece.bytes + piece.size_bytes - found) ? (const char *)found
                                                                             : NULL;
}

const char *script_binary_find(const ScriptBinary *binary, const char *start)
{
    return binary->version_text.size_bytes ? find_text(binary->version_text, start) : NULL;
}

bool script_binary_symbol(const ScriptBinary *binary, const char *name, uint64_t *address)
{
    return elf_file_find_symbol(binary->elf, ".dynsym", name, address) ||
           (script_binary_find(binary, "PYTHONHASHSEED") &&
            elf_file_find_symbol(binary->elf, ".symtab", name, address));
}

typedef bool Reference(const __u8 *code, __u64 address, __u64 target);

/* The first function with such a reference to `target`; or an empty range. */
static AddressRange find_user(Elf *elf, GArray *functions, Reference *refers, uint64_t target)
{
    ElfSection section;
    Piece code = section_bytes(elf, ".text", &section);
    for (size_t at = 0; at + CODE_AFTER_BYTES <= code.size_bytes; at++) {
        if (refers(code.bytes + at, section.header.sh_addr + at, target)) {
            const AddressRange *function = ranges_find(functions, section.header.sh_addr + at);
            return function ? *function : (AddressRange){0};
        }
    }
    return (AddressRange){0};
}

/* The evaluator uses `text` itself, or through a small function that was not inlined into it. */
static AddressRange find_evaluator(const ScriptBinary *binary, const char *text)
{
    const char *found = script_binary_find(binary, text);
    if (!found)
        return (AddressRange){0};
    uint64_t address =
        binary->constants.header.sh_addr + (found - (const char *)binary->version_text.bytes);
    g_autoptr(GArray) functions = function_ranges_read(binary->elf);
    AddressRange user = find_user(binary->elf, functions, code_loads_address, address);
    if (user.start && user.end - user.start < EVALUATOR_LEAST_BYTES)
        user = find_user(binary->elf, functions, code_calls_address, user.start);
    return user;
}

/* A title may hide an interpreter inside itself, but a library of the system exports its own. */
static bool is_worth_searching(const Binary *binary, Elf *elf)
{
    ElfSection section;
    bool is_installed =
        g_str_has_prefix(binary->path, "/usr/lib") || g_str_has_prefix(binary->path, "/lib");
    return !is_installed || !strstr(binary->path, ".so") ||
           find_text(section_bytes(elf, ".dynstr", &section), "lua_");
}

Interpreters *interpreters_find(const Binary *binary)
{
    Interpreters *found = g_new0(Interpreters, 1);
    g_autoptr(Elf) elf = binary->fd >= 0 ? elf_file_map(binary->fd) : NULL;
    if (!elf || gelf_getclass(elf) != ELFCLASS64)
        return found;
    ScriptBinary opened = {.elf = elf};
    Piece constants = section_bytes(elf, ".rodata", &opened.constants);
    if (is_worth_searching(binary, elf))
        opened.version_text = constants;
    for (int id = 0; id < SCRIPT_RUNTIME_COUNT; id++) {
        g_autofree char *relative = NULL;
        const ScriptRuntime *runtime = script_runtimes[id];
        if (runtime->is_in(&opened, &relative)) {
            found->runtimes |= 1 << id;
            if (runtime->evaluator_text)
                found->evaluator = find_evaluator(&opened, runtime->evaluator_text);
        } else if (!found->unknown) {
            found->unknown = g_steal_pointer(&relative);
        }
    }
    if (found->runtimes)
        g_clear_pointer(&found->unknown, g_free);
    return found;
}

void interpreters_free(Interpreters *interpreters)
{
    g_free(interpreters->unknown);
    g_free(interpreters);
}

ScriptFunction *script_function_new(const ScriptRuntime *runtime, uint64_t key,
                                    const uint8_t *bytes, size_t size_bytes, ScriptSources *sources)
{
    size_t offset = sizeof(struct ScriptFunctionCopy);
    if (size_bytes < offset)
        return NULL;
    g_autofree ScriptFunction *function = g_malloc0(sizeof *function + size_bytes);
    function->runtime = runtime;
    function->key = key;
    memcpy(&function->header, bytes, offset);
    memcpy(function->bytes, bytes, size_bytes);
    for (int i = 0; i < SCRIPT_PIECE_COUNT; i++) {
        size_t piece_bytes = function->header.piece_bytes[i];
        if (offset + piece_bytes > size_bytes)
            return NULL;
        function->pieces[i] = (Piece){function->bytes + offset, piece_bytes};
        offset += (piece_bytes + 7) / 8 * 8;
    }
    runtime->name(function, sources);
    return g_steal_pointer(&function);
}

void script_function_free(ScriptFunction *function)
{
    g_free(function->name);
    g_free(function->file);
    g_free(function);
}

bool piece_read(Piece piece, size_t index, size_t width_bytes, uint32_t *number)
{
    *number = 0;
    if (width_bytes - 1 >= sizeof *number || index >= piece.size_bytes / width_bytes)
        return false;
    memcpy(number, piece.bytes + index * width_bytes, width_bytes);
    return true;
}
