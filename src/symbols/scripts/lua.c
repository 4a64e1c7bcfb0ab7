/* Lua 5.1 and 5.4. */
#include "symbols/scripts/runtime.h"

/* In 5.4's table of differences, marks an instruction whose line is in the other table. */
#define ABSOLUTE_LINE 0x80

/* A linker that drops unused data drops lua_ident, but not the value of _VERSION. */
static bool is_version(const ScriptBinary *binary, char minor, char **relative)
{
    const char *version = script_binary_find(binary, "Lua 5.");
    if (!version || !script_binary_find(binary, "'for' ") ||
        script_binary_find(binary, "LuaJIT 2."))
        return false;
    char found = version[strlen("Lua 5.")];
    if (found == minor && !script_binary_find(binary, "P11lua_longjmp"))
        return true;
    if (g_ascii_isdigit(found))
        *relative =
            g_strdup_printf("Lua 5.%c%s", found,
                            script_binary_find(binary, "P11lua_longjmp") ? " compiled as C++" : "");
    return false;
}

static bool is_5_1(const ScriptBinary *binary, char **relative)
{
    return is_version(binary, '1', relative);
}

static bool is_5_4(const ScriptBinary *binary, char **relative)
{
    return is_version(binary, '4', relative);
}

static int64_t line_in_5_1(const ScriptFunction *function, uint32_t position)
{
    uint32_t line;
    piece_read(function->pieces[SCRIPT_LINES], position, sizeof line, &line);
    return line;
}

static int64_t line_in_5_4(const ScriptFunction *function, uint32_t position)
{
    Piece differences = function->pieces[SCRIPT_LINES];
    int64_t line = function->header.first_line;
    if (position >= differences.size_bytes)
        return 0;
    for (size_t i = 0, absolute_count = 0; i <= position; i++) {
        uint32_t absolute;
        if (differences.bytes[i] != ABSOLUTE_LINE)
            line += (int8_t)differences.bytes[i];
        else if (piece_read(function->pieces[SCRIPT_ABSOLUTE_LINES], absolute_count++ * 2 + 1,
                            sizeof absolute, &absolute))
            line = absolute;
        else
            return 0;
    }
    return line;
}

const ScriptRuntime lua_5_1_runtime = {.language = "lua",
                                       .is_in = is_5_1,
                                       .name = lua_name_function,
                                       .line = line_in_5_1,
                                       .evaluator_text = "'for' initial value must be a number"};
const ScriptRuntime lua_5_4_runtime = {.language = "lua",
                                       .is_in = is_5_4,
                                       .name = lua_name_function,
                                       .line = line_in_5_4,
                                       .evaluator_text = "'for' step is zero"};
