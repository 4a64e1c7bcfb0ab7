#include "symbols/jit/names.h"

#include "symbols/jit/jitdump.h"

/* The sign stands for the tier. */
#define V8_KIND "^(?:JS|LazyCompile|Function|Script|Eval):[~^+*]?'?"

/* The first that matches counts. Only `name` is needed; the signature is the name unless it is
 * matched too. */
static const char *const patterns[] = {
    /* V8, in a module whose address is its text. That is left out, as it may hold secrets. */
    V8_KIND "(?<name>.*?) (?<file>data:[\\w/+-]*)(?s:.*?)(?::(?<line>\\d+):\\d+)?$",
    /* V8: "JS:*GET /users /game/api.js:12:5". Both the name and the path may have spaces. */
    V8_KIND "(?<name>.*) (?<file>(?:/|node:|\\w+://).*):(?<line>\\d+):\\d+$",
    /* V8: "JS:*think ai.js:12:5" */
    V8_KIND "(?<name>(?:[gs]et )?\\S*) (?<file>.*):(?<line>\\d+):\\d+$",
    /* V8: "RegExp:^a+$". The text is left out, as a title may build it from secrets. The exception
     * is Mono's name for a method of a class RegExp. */
    "^(?<name>RegExp)(?:\\.[<>] |:(?![\\w.]+ \\([\\w.,&\\[\\]]*\\)$))",
    /* .NET: "instance void [Game] Game.Enemy::Think(int32)[OptimizedTier1]" */
    "^(?<signature>.*? \\[[^\\] ]+\\] (?<name>\\S+::[^(]+)\\(.*\\))(?:\\[[\\w -]+\\])?$",
    /* Mono: "Game.Enemy:Think (int)" */
    "^(?<signature>(?<name>(?:\\(wrapper [^)]+\\) )?[^(]+:\\S+) \\(.*\\))$",
    /* HotSpot: "void game.Enemy.think(int)" */
    "^(?<signature>[\\w.$\\[\\]]+ (?<name>[^ (]+\\.[^ (.]+)\\(.*\\))$",
    /* Tickscope's agent in a JVM: "game.Enemy.think(I)V" */
    "^(?<signature>(?<name>[^ (]+\\.[^ (.]+)\\(\\S*\\)\\S+)$",
};

/* A name comes from the title, and must not keep the recorder backtracking. */
#define MATCH_LIMIT "(*LIMIT_MATCH=20000)"

static GMatchInfo *match(const char *text)
{
    static GRegex *compiled[G_N_ELEMENTS(patterns)];
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (g_once_init_enter(&compiled[i])) {
            g_autofree char *pattern = g_strconcat(MATCH_LIMIT, patterns[i], NULL);
            g_once_init_leave(&compiled[i], g_regex_new(pattern, 0, 0, NULL));
        }
        g_autoptr(GMatchInfo) found = NULL;
        if (g_regex_match(compiled[i], text, 0, &found))
            return g_steal_pointer(&found);
    }
    return NULL;
}

static char *fetch(const GMatchInfo *found, const char *group)
{
    return found ? g_match_info_fetch_named(found, group) : NULL;
}

void jit_symbol_describe(const JitSymbol *symbol, uint64_t address, CodeLocations *places)
{
    g_autofree char *text = g_utf8_make_valid(symbol->name, -1);
    g_autoptr(GMatchInfo) found = match(text);
    g_autofree char *name = fetch(found, "name");
    g_autofree char *signature = fetch(found, "signature");
    g_autofree char *file = fetch(found, "file");
    g_autofree char *line = fetch(found, "line");
    CodeLocation place = {.name = name ? name : text};
    if (file && *file) {
        place.file = place.function_file = g_str_has_prefix(file, "file:///") ? file + 7 : file;
        place.function_line = g_ascii_strtoll(line ?: "", NULL, 10);
    }
    g_autofree char *unnamed = NULL;
    if (!*place.name) {
        g_autofree char *base = g_path_get_basename(place.file ? place.file : "script");
        place.name = unnamed = g_strdup_printf("%s:%s", base, line ?: "");
    }
    place.signature = signature ? signature : place.name;
    jitdump_find_line(symbol, address, &place.file, &place.line);
    code_locations_add(places, &place);
}
