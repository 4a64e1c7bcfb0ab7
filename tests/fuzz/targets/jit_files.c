/* The jitdump or the perf map that a title writes, with the names, lines and rules in it. */
#include "symbols/jit/jitdump.h"
#include "symbols/jit/names.h"
#include "symbols/jit/perf_map.h"
#include "symbols/jit/rules.h"
#include "target.h"

static void add_record(GByteArray *dump, JitdumpKind kind, const uint64_t *fields, size_t count,
                       const char *rest, size_t rest_bytes)
{
    JitdumpRecord record = {kind, sizeof record + count * sizeof *fields + rest_bytes, 1};
    g_byte_array_append(dump, (const uint8_t *)&record, sizeof record);
    g_byte_array_append(dump, (const uint8_t *)fields, count * sizeof *fields);
    g_byte_array_append(dump, (const uint8_t *)rest, rest_bytes);
}

static void add_seeds(GPtrArray *seeds)
{
    static const char map[] = "1000 20 JS:*think /ai.js:12:5\n1010 40 Enemy:Think (int)\n"
                              "0x2000 0x10 void [Game] Enemy::Think(int32)[Optimized]\n"
                              "3000 8 void game.Enemy.think(int)\n4000 8 game.Enemy.think(I)V";
    static const char rules[] =
        "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
        "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0b\0\0\0\0\x44\x0e\x20\x46\x0e\x08";
    g_ptr_array_add(seeds, g_bytes_new_static(map, sizeof map - 1));
    JitdumpHeader header = {JITDUMP_MAGIC, 1, .size_bytes = sizeof header};
    GByteArray *dump = g_byte_array_append(g_byte_array_new(), (uint8_t *)&header, sizeof header);
    add_record(dump, JITDUMP_DEBUG_INFO, (uint64_t[]){4096, 1, 4096, 7}, 4, "a.js", 5);
    add_record(dump, JITDUMP_UNWINDING_INFO, (uint64_t[]){sizeof rules, 0, 0}, 3, rules,
               sizeof rules);
    add_record(dump, JITDUMP_LOAD, (uint64_t[]){0, 4096, 4096, 11, 1}, 5, "think", 6);
    add_record(dump, JITDUMP_MOVE, (uint64_t[]){0, 8192, 4096, 8192, 11, 1}, 6, "", 0);
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(dump));
}

static gboolean use_symbol(void *key, void *value G_GNUC_UNUSED, void *context)
{
    const JitSymbol *symbol = key;
    uint64_t *last_end = context;
    g_assert_cmpuint(symbol->range.start, >=, *last_end);
    *last_end = symbol->range.end;
    CodeLocations places;
    code_locations_init(&places);
    jit_symbol_describe(symbol, symbol->range.end - 1, &places);
    const CodeLocation *place = &g_array_index(places.items, CodeLocation, 0);
    g_assert_true(*place->name && g_utf8_validate(place->name, -1, NULL));
    g_assert_true(!place->file || g_utf8_validate(place->file, -1, NULL));
    code_locations_destroy(&places);
    jit_rule_from_eh_frame(symbol, symbol->range.end - 1);
    return false;
}

static bool run(Input input)
{
    JitSymbols symbols;
    jit_symbols_init(&symbols);
    Jitdump dump = {0};
    Bytes bytes = {input.bytes, input.size_bytes};
    jit_rule_from_code(bytes, MIN(bytes.size_bytes / 2, 32));
    jitdump_read(&dump, &bytes, INT64_MAX, INT64_MAX, &symbols);
    if (!dump.has_header)
        perf_map_read(&bytes, true, &symbols);
    uint64_t last_end = 0;
    g_tree_foreach(symbols.tree, use_symbol, &last_end);
    jitdump_destroy(&dump);
    jit_symbols_destroy(&symbols);
    return last_end > 0;
}

const FuzzTarget jit_files_target = {"jit_files", add_seeds, run, 2000};
