/* LuaJIT 2.1, with 64-bit references. */
#include "symbols/scripts/runtime.h"

/* A program that only links to LuaJIT may hold its version, but not its table of messages, in which
 * this one follows the one about memory. */
static bool is_in(const ScriptBinary *binary, char **relative)
{
    const char *message = script_binary_find(binary, "error in error handling");
    if (!message ||
        message - (const char *)binary->version_text.bytes < (ptrdiff_t)sizeof "memory" ||
        memcmp(message - sizeof "memory", "memory", sizeof "memory") != 0 ||
        !script_binary_find(binary, "LuaJIT 2."))
        return false;
    if (!script_binary_find(binary, "LuaJIT 2.1."))
        *relative = g_strdup("LuaJIT 2.0");
    return !*relative;
}

/* The table has no entry for the function's header, which is instruction 0. */
static int64_t line(const ScriptFunction *function, uint32_t position)
{
    int64_t first = function->header.first_line, count = function->header.last_line - first;
    uint32_t offset = 0;
    size_t width_bytes = count < 256 ? 1 : count < 65536 ? 2 : 4;
    bool is_known = position == 0 ||
                    piece_read(function->pieces[SCRIPT_LINES], position - 1, width_bytes, &offset);
    return is_known ? first + offset : 0;
}

const ScriptRuntime luajit_runtime = {
    .language = "lua", .is_in = is_in, .name = lua_name_function, .line = line, .has_traces = true};
