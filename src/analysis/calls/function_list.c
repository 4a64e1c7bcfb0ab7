#include "analysis/calls/function_list.h"

#include <inttypes.h>

#include "base/error.h"

static const Column columns[] = {
    {"function", "Name", COLUMN_TEXT, COLUMN_EXTRA},
    {"signature", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"hookable", "Can be hooked", COLUMN_FLAG, COLUMN_EXTRA},
    {"reason", "Cannot be hooked because", COLUMN_TEXT, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_EXTRA},
    {"symbol", "Symbol", COLUMN_TEXT, COLUMN_EXTRA},
};

static bool is_template(const char *name)
{
    const char *operator_name = strstr(name, "operator");
    const char *bracket = strchr(name, '<');
    if (operator_name && bracket == operator_name + strlen("operator"))
        bracket = strchr(bracket + strspn(bracket, "<"), '<');
    return bracket != NULL;
}

/* gcc calls the class "{lambda()#1}", and clang "$_0" where it is local to a file. */
static bool is_lambda(const char *name)
{
    return strstr(name, "{lambda") || strstr(name, "$_");
}

static bool is_listed(char **patterns, const char *path, bool is_executable)
{
    bool fits = !patterns && (is_executable || !module_is_system(path));
    for (char **pattern = patterns; pattern && *pattern; pattern++)
        fits |= module_fits(*pattern, path);
    return fits && !module_is_off_limits(path);
}

static void add_module(Table *table, HookModule *module)
{
    g_autofree char *file = g_path_get_basename(hook_module_binary(module)->path);
    GArray *functions = hook_module_functions(module);
    for (guint i = 0; i < functions->len; i++) {
        const HookFunction *function = &g_array_index(functions, HookFunction, i);
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, function->range.start);
        g_autofree char *offset = g_strconcat(file, "+", address, NULL);
        FunctionName text = function_name_from_symbol(function->symbol ? function->symbol : offset);
        TABLE_ADD(table, cell_text(text.name), cell_text(text.signature), cell_text(file),
                  cell_integer(function->range.end - function->range.start),
                  cell_integer(!function->skip_reason), cell_text(function->skip_reason),
                  cell_text(address), cell_text(function->symbol));
        function_name_clear(&text);
    }
}

Table *function_list(Program *program, char **modules)
{
    Table *table = TABLE_NEW(columns);
    bool runs_mono = false;
    for (guint i = 0; i < program->modules->len; i++) {
        HookModule *module = program->modules->pdata[i];
        if (is_listed(NULL, hook_module_binary(module)->path, i == 0))
            runs_mono |= hook_module_runs_mono(module);
    }
    for (guint i = 0; i < program->modules->len; i++) {
        HookModule *module = program->modules->pdata[i];
        if (!is_listed(modules, hook_module_binary(module)->path, i == 0))
            continue;
        if (runs_mono)
            hook_module_skip_entry_points(module);
        add_module(table, module);
    }
    table_sort(table, "function", NULL);
    if (!program->is_whole)
        table_note(
            table,
            "Its libraries could not all be listed; set LD_LIBRARY_PATH, or start it and give its pid.");
    return table;
}

const Parameter function_list_parameters[] = {
    {"pid", PARAMETER_INTEGER, "List those of a running process", .value_name = "PID",
     .most = INT32_MAX},
    {"module", PARAMETER_LINES, "Which modules (the executable and its non-system libraries)",
     .value_name = "GLOB"},
    {"regex", PARAMETER_TEXT, "Only those that match, in any case", .value_name = "REGEX"},
    {"hide-templates", PARAMETER_FLAG, "Leave out templates"},
    {"hide-lambdas", PARAMETER_FLAG, "Leave out lambdas"},
    {0}};

Table *function_list_narrow(const Table *all, const Options *options, GError **error)
{
    const char *pattern = options_text(options, "regex");
    bool hides_templates = options_number(options, "hide-templates");
    bool hides_lambdas = options_number(options, "hide-lambdas");
    g_autoptr(GError) failure = NULL;
    g_autoptr(GRegex) regex =
        g_regex_new(pattern ? pattern : "", G_REGEX_CASELESS | G_REGEX_RAW, 0, &failure);
    if (!regex) {
        error_set(error, "%s; put a \\ before a character that is meant as it is",
                  failure->message);
        return NULL;
    }
    Table *table = TABLE_NEW(columns);
    for (int row = 0; row < all->row_count; row++) {
        const char *name = table_cell(all, row, "function").text;
        const char *signature = table_cell(all, row, "signature").text;
        if (!(hides_templates && is_template(name)) && !(hides_lambdas && is_lambda(name)) &&
            (g_regex_match(regex, signature, 0, NULL) || g_regex_match(regex, name, 0, NULL)))
            table_add_row(table, TABLE_ROOT, table_row(all, row), all->column_count);
    }
    if (!table->row_count)
        table_note(table, "No function matches.");
    for (guint i = 0; i < all->notes->len; i++)
        table_note(table, "%s", (const char *)all->notes->pdata[i]);
    return table;
}
