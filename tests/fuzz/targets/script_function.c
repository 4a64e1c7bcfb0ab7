/* The names and line tables of script functions, as they were copied from a title's heap. */
#include "symbols/scripts/runtime.h"
#include "target.h"

static void add_seeds(GPtrArray *seeds)
{
    static const char chunk[32] = "local function f()\nend",
                      lines[32] = "\xe8\x02\xd8\1\1\x80\3\xf0\x45\1";
    for (int id = 0; id < SCRIPT_RUNTIME_COUNT; id++) {
        struct {
            uint64_t runtime;
            struct ScriptFunctionCopy header;
            char pieces[SCRIPT_PIECE_COUNT][32];
        } seed = {id, {1, 2, {32, 32, 32, 32}, {1, 1}}, {"name"}};
        memcpy(seed.pieces[SCRIPT_FILE], chunk, sizeof chunk);
        memcpy(seed.pieces[SCRIPT_LINES], lines, sizeof lines);
        g_ptr_array_add(seeds, g_bytes_new(&seed, sizeof seed));
    }
}

static bool run(Input input)
{
    const ScriptRuntime *runtime = script_runtimes[input_take(&input, 8) % SCRIPT_RUNTIME_COUNT];
    ScriptSources *sources = script_sources_new(0);
    ScriptFunction *function =
        script_function_new(runtime, 1, input.bytes, input.size_bytes, sources);
    script_sources_free(sources);
    if (!function)
        return false;
    g_assert_true(g_utf8_validate(function->name, -1, NULL));
    g_assert_true(g_utf8_validate(function->file, -1, NULL));
    for (uint32_t position = 0; position < 64; position++)
        runtime->line(function, position);
    g_assert_cmpint(runtime->line(function, SCRIPT_NO_POSITION), ==, 0);
    script_function_free(function);
    return true;
}

const FuzzTarget script_function_target = {"script_function", add_seeds, run, 2000};
