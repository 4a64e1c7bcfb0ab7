/* A Lua function has no name of its own. It takes the one on the line that defines it, since the
 * one at its call site is another function's after a tail call. */
#include "symbols/scripts/runtime.h"

#define NAME "[A-Za-z_][\\w]*(?:[.:][A-Za-z_]\\w*)*"
#define LINE_LIMIT_BYTES 4096

/* Returns NULL unless the line starts exactly one function, and names it. */
static char *name_on_line(const char *line)
{
    static GRegex *keyword, *definition;
    if (g_once_init_enter(&definition)) {
        keyword = g_regex_new("\\bfunction\\b.*\\bfunction\\b", G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&definition, g_regex_new("(?|\\bfunction\\s+(" NAME
                                                   ")\\s*\\(|(?:^|[{,;]|\\blocal\\s)\\s*(" NAME
                                                   ")\\s*=\\s*function\\s*\\()",
                                                   G_REGEX_RAW, 0, NULL));
    }
    g_autofree char *code =
        g_strndup(line, strstr(line, "--") ? (size_t)(strstr(line, "--") - line) : strlen(line));
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(code) > LINE_LIMIT_BYTES || g_regex_match(keyword, code, 0, NULL) ||
        !g_regex_match(definition, code, 0, &match))
        return NULL;
    return g_match_info_fetch(match, 1);
}

/* The source may have been edited since it was loaded; then the function does not end there. */
static char *name_in_lines(const GPtrArray *lines, const struct ScriptFunctionCopy *header)
{
    if (!lines || header->first_line < 1 || header->last_line < header->first_line ||
        (guint)header->last_line > lines->len ||
        !strstr(lines->pdata[header->last_line - 1], "end"))
        return NULL;
    return name_on_line(lines->pdata[header->first_line - 1]);
}

/* A chunk's name is "@" and its file, "=" and a label, or else its source. */
void lua_name_function(ScriptFunction *function, ScriptSources *sources)
{
    Piece piece = function->pieces[SCRIPT_FILE];
    g_autofree char *raw = g_strndup((const char *)piece.bytes, piece.size_bytes);
    g_autofree char *chunk = g_utf8_make_valid(raw, -1);
    bool is_source = *chunk && *chunk != '@' && *chunk != '=' &&
                     (strpbrk(chunk, "\n(") || !g_str_has_suffix(chunk, ".lua"));
    if (is_source) {
        g_autoptr(GPtrArray) lines = script_source_split(chunk, strlen(chunk));
        function->name = name_in_lines(lines, &function->header);
        int length = (int)MIN(strcspn(chunk, "\r\n"), 40);
        g_autofree char *label = g_strdup_printf("[string \"%.*s\"]", length, chunk);
        function->file = g_utf8_make_valid(label, -1);
    } else {
        const char *file = *chunk ? chunk + (*chunk == '@' || *chunk == '=') : "?";
        function->file = script_sources_locate(sources, file);
        function->name =
            name_in_lines(script_sources_lines(sources, function->file), &function->header);
    }
    if (function->name)
        return;
    g_autofree char *file =
        is_source ? g_strdup(function->file) : g_path_get_basename(function->file);
    if (function->header.first_line)
        function->name = g_strdup_printf("%s:%d", file, function->header.first_line);
    else if (function->runtime->has_traces && !function->pieces[SCRIPT_LINES].size_bytes)
        function->name = g_strdup_printf("%s:#%06x", file, (unsigned)(function->key >> 40));
    else
        function->name = g_strdup_printf("%s:main", file);
}
