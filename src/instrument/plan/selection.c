#include "instrument/plan/selection.h"

#include "base/error.h"
#include "base/lines.h"
#include "instrument/plan/advice.h"
#include "instrument/plan/patterns.h"
#include "instrument/plan/program.h"
#include "instrument/plan/saved_lists.h"

#define ROLE_EXCLUDED (1 << 8)
#define OVERLOAD_LIMIT 12
#define WARNING_LIMIT 10

/* Looking for near names reads them all, so a long list is trusted after this many. */
#define AWAITED_CHECK_LIMIT 100

/* Each glob is tried on each function. */
#define GLOB_LIMIT 1000

static const unsigned list_roles[LIST_KIND_COUNT] = {ROLE_TRACKED, ROLE_BRACKET, ROLE_EXCLUDED};

struct FunctionSelection {
    bool hooks_whole_modules;
    bool saved_lists;
    char **symbol_paths;
    char **module_patterns; /* or NULL */
    GHashTable *fitted_patterns;
    FunctionPatterns *patterns;
    size_t glob_count;
    const Binary *executable;
    bool runs_mono;
    bool jumps_away;     /* some chosen function does */
    GHashTable *decoded; /* the modules of this program that have a chosen function */
    int awaited_count;   /* of names that code loaded later may have */
};

static bool add_pattern(FunctionSelection *selection, const char *text, const char *origin,
                        unsigned role, bool is_saved, GError **error)
{
    function_patterns_add(selection->patterns, text, origin, role)->is_saved = is_saved;
    /* A signature's pointers are no wildcards. */
    if (text_is_glob(text) && !strchr(text, ')') && ++selection->glob_count > GLOB_LIMIT)
        return error_set(error, "%s: there are more than %d globs; give names, or broader globs",
                         origin, GLOB_LIMIT);
    return true;
}

/* Takes `lines`, which is NULL after an error. */
static bool add_lines(FunctionSelection *selection, char **lines, const char *path, unsigned role,
                      bool is_saved, GError **error)
{
    g_auto(GStrv) owned = lines;
    guint earlier_count = selection->patterns->items->len;
    for (size_t i = 0; owned && owned[i]; i++) {
        g_autofree char *origin = g_strdup_printf("%s:%zu", path, i + 1);
        if (*owned[i] && !add_pattern(selection, owned[i], origin, role, is_saved, error))
            return false;
    }
    if (!owned || is_saved || selection->patterns->items->len > earlier_count)
        return owned != NULL;
    if (role != ROLE_EXCLUDED)
        return error_set(
            error,
            "%s is empty or has only comments, so it names no function to hook; put one name on each line",
            path);
    say("%s is empty or has only comments, so it excludes no function", path);
    return true;
}

static bool add_option(FunctionSelection *selection, const char *const *texts, const char *option,
                       unsigned role, GError **error)
{
    for (; texts && *texts; texts++) {
        g_autofree char *text = g_strstrip(g_strdup(*texts));
        const char *path = *texts + 1;
        if (!*text)
            return error_set(error, "%s was given an empty name; give a function, a glob or @FILE",
                             option);
        if (**texts == '@'
                ? !add_lines(selection, lines_read(path, error), path, role, false, error)
                : !add_pattern(selection, text, option, role, false, error))
            return false;
    }
    return true;
}

FunctionSelection *selection_new(const HookRequest *request, GError **error)
{
    g_autoptr(FunctionSelection) selection = g_new(FunctionSelection, 1);
    *selection = (FunctionSelection){
        request->hooks_whole_modules,           request->saved_lists,
        g_strdupv(request->symbol_paths),       g_strdupv(request->modules),
        g_hash_table_new(NULL, NULL),           .patterns = function_patterns_new(),
        .decoded = g_hash_table_new(NULL, NULL)};
    const struct {
        char *const *texts;
        const char *option;
        unsigned role;
    } options[] = {{(char *[]){(char *)request->function, NULL}, "--function", ROLE_TRIGGER},
                   {(char *[]){(char *)request->frame_function, NULL}, "--frame", ROLE_FRAME},
                   {request->tracked, "--track", ROLE_TRACKED},
                   {request->brackets, "--bracket", ROLE_BRACKET},
                   {request->excluded, "--exclude", ROLE_EXCLUDED}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (!add_option(selection, (const char *const *)options[i].texts, options[i].option,
                        options[i].role, error))
            return NULL;
    }
    return g_steal_pointer(&selection);
}

void selection_free(FunctionSelection *selection)
{
    function_patterns_free(selection->patterns);
    g_hash_table_unref(selection->fitted_patterns);
    g_hash_table_unref(selection->decoded);
    g_strfreev(selection->module_patterns);
    g_strfreev(selection->symbol_paths);
    g_free(selection);
}

static const char *path_of(const HookModule *module)
{
    return hook_module_binary(module)->path;
}

static bool is_own(const FunctionSelection *selection, const HookModule *module)
{
    return hook_module_binary(module) == selection->executable ||
           !module_is_system(path_of(module));
}

static bool is_in_scope(FunctionSelection *selection, const HookModule *module)
{
    if (!selection->module_patterns)
        return is_own(selection, module);
    bool fits = false;
    for (char **pattern = selection->module_patterns; *pattern; pattern++) {
        if (module_fits(*pattern, path_of(module))) {
            g_hash_table_add(selection->fitted_patterns, *pattern);
            fits = true;
        }
    }
    return fits;
}

static bool awaits_module(const FunctionSelection *selection)
{
    return selection->module_patterns && g_strv_length(selection->module_patterns) >
                                             g_hash_table_size(selection->fitted_patterns);
}

/* What a process has loaded. */
typedef struct Scene {
    GPtrArray *all;
    GPtrArray *own; /* those that are not the system's */
    char *name;     /* of the executable */
} Scene;

static bool may_load_more(const GPtrArray *modules)
{
    static const char *const loaders[] = {"dlopen", "dlmopen", "execv", "execve",
                                          "execvp", "execvpe", "execl", "execle",
                                          "execlp", "fexecve", NULL};
    for (guint i = 0; i < modules->len; i++) {
        if (hook_module_imports(modules->pdata[i], loaders))
            return true;
    }
    return false;
}

static bool refuse_ambiguous(const FunctionPattern *pattern, GError **error)
{
    g_autofree char *overloads = advice_join(pattern->signatures, OVERLOAD_LIMIT, "and");
    return error_set(error,
                     "%s: \"%s\" is ambiguous between %s; give one of these, or '%s(*' for all",
                     pattern->origin, pattern->text, overloads, pattern->text);
}

/* Only a program that can load more code may be given a name that it lacks, and not a near miss. */
static bool check_unmatched(FunctionSelection *selection, const Scene *scene,
                            const FunctionPattern *pattern, GError **error)
{
    if (awaits_module(selection) || selection->awaited_count >= AWAITED_CHECK_LIMIT)
        return true;
    bool is_slip = false;
    g_autofree char *near = advice_near_names(scene->own, pattern->text, &is_slip);
    g_autofree char *containers =
        selection->awaited_count ? NULL : advice_containers(scene->own, pattern->text);
    if (containers)
        return error_set(
            error, "%s: \"%s\" was only inlined, into %s; give one of those, or mark it noinline",
            pattern->origin, pattern->text, containers);
    if (may_load_more(scene->own) && !is_slip) {
        if (!selection->awaited_count++)
            say("%s: %s has no function \"%s\" yet; looking for it in whatever that loads",
                pattern->origin, scene->name, pattern->text);
        return true;
    }
    if (!near)
        near = advice_near_names(scene->all, pattern->text, &is_slip);
    const char *later = " If a library that is loaded later has it, name that with --module";
    bool may_come = may_load_more(scene->all);
    if (near)
        return error_set(error, "%s: %s has no function \"%s\"; did you mean %s?%s",
                         pattern->origin, scene->name, pattern->text, near, may_come ? later : "");
    return error_set(
        error, "%s: %s has no function \"%s\"; \"tickscope functions\" lists those that it has%s%s",
        pattern->origin, scene->name, pattern->text, may_come ? "." : "", may_come ? later : "");
}

static bool check_patterns(FunctionSelection *selection, const Scene *scene, GError **error)
{
    GPtrArray *patterns = selection->patterns->items;
    for (guint i = 0; i < scene->own->len; i++)
        function_patterns_settle(selection->patterns, scene->own->pdata[i], true);
    for (guint i = 0; i < scene->all->len; i++) {
        if (!is_own(selection, scene->all->pdata[i]))
            function_patterns_settle(selection->patterns, scene->all->pdata[i], false);
    }
    bool has_globs = false;
    for (guint i = 0; i < patterns->len; i++)
        has_globs |= !((const FunctionPattern *)patterns->pdata[i])->is_exact;
    FOR_EACH_POINTER (HookModule, module, scene->all) {
        is_in_scope(selection, module);
        if (has_globs)
            g_hash_table_unref(
                function_patterns_match(selection->patterns, module, is_own(selection, module)));
    }
    FOR_EACH_POINTER (const FunctionPattern, pattern, patterns) {
        if (pattern->is_saved)
            continue;
        if (pattern->signatures->len > 1)
            return refuse_ambiguous(pattern, error);
        /* A glob that finds nothing to exclude does no harm. */
        bool is_needed = pattern->role != ROLE_EXCLUDED || !text_is_glob(pattern->text);
        if (!pattern->is_matched && is_needed && !check_unmatched(selection, scene, pattern, error))
            return false;
    }
    return true;
}

static bool add_saved_lists(FunctionSelection *selection, const char *executable, GError **error)
{
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++) {
        g_autofree char *path = saved_list_path(executable, kind, error);
        if (!path || !add_lines(selection, saved_list_read(executable, kind, error), path,
                                list_roles[kind], true, error))
            return false;
    }
    return true;
}

bool selection_resolve(FunctionSelection *selection, GPtrArray *modules, GError **error)
{
    if (!modules->len)
        return true;
    selection->executable = hook_module_binary(modules->pdata[0]);
    selection->glob_count = 0;
    selection->runs_mono = selection->jumps_away = false;
    g_hash_table_remove_all(selection->decoded);
    function_patterns_reset(selection->patterns);
    if (selection->saved_lists && !add_saved_lists(selection, selection->executable->path, error))
        return false;

    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint i = 0; i < modules->len; i++) {
        if (module_is_off_limits(path_of(modules->pdata[i])))
            continue;
        g_ptr_array_add(all, modules->pdata[i]);
        if (is_own(selection, modules->pdata[i]))
            g_ptr_array_add(own, modules->pdata[i]);
    }
    for (guint i = 0; i < own->len; i++)
        selection->runs_mono |= hook_module_runs_mono(own->pdata[i]);
    g_autofree char *name = g_path_get_basename(selection->executable->path);
    return check_patterns(selection, &(Scene){all, own, name}, error);
}

bool selection_check_program(FunctionSelection *selection, const char *program, GError **error)
{
    if (!selection->patterns->items->len && !selection->saved_lists)
        return true;
    g_autoptr(Program) opened = program_open(program, selection->symbol_paths, NULL);
    bool passes =
        !opened || !opened->is_whole || selection_resolve(selection, opened->modules, error);
    selection->executable = NULL;
    return passes;
}

static void note_labels(FunctionSelection *selection, HookModule *module)
{
    FOR_EACH_POINTER (FunctionPattern, pattern, selection->patterns->items) {
        for (guint k = 0; pattern->role != ROLE_EXCLUDED && k < pattern->addresses->len; k++) {
            if (hook_module_function_at(module, g_array_index(pattern->addresses, uint64_t, k)))
                pattern->names_function = true;
            else
                pattern->names_label = true;
        }
    }
}

GArray *selection_choose(FunctionSelection *selection, HookModule *module)
{
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(HookChoice));
    if (module_is_off_limits(path_of(module)))
        return choices;
    g_autoptr(GHashTable) matched =
        function_patterns_match(selection->patterns, module, is_own(selection, module));
    unsigned all_roles = 0;
    FOR_EACH_VALUE (void, roles, matched)
        all_roles |= GPOINTER_TO_UINT(roles);
    bool is_whole =
        is_in_scope(selection, module) || (all_roles & ROLE_TRIGGER && !selection->module_patterns);
    unsigned common = is_whole && selection->hooks_whole_modules ? ROLE_COUNTED : 0;

    note_labels(selection, module);

    selection->runs_mono |= is_own(selection, module) && hook_module_runs_mono(module);
    if (!common && !(all_roles & ~ROLE_EXCLUDED))
        return choices;

    g_hash_table_add(selection->decoded, module);
    if (selection->runs_mono)
        hook_module_skip_entry_points(module);
    GArray *functions = hook_module_functions(module);
    FOR_EACH (HookFunction, function, functions) {
        HookChoice choice = {function, .roles = common};
        choice.roles |= GPOINTER_TO_UINT(
            g_hash_table_lookup(matched, GSIZE_TO_POINTER(choice.function->range.start)));
        choice.asked_symbol = g_hash_table_lookup(selection->patterns->symbols,
                                                  GSIZE_TO_POINTER(function->range.start));
        if (choice.roles & ROLE_EXCLUDED)
            choice.roles &= choice.roles & ROLE_TRIGGER ? ROLE_TRIGGER | ROLE_COUNTED : 0;
        if (choice.roles)
            g_array_append_val(choices, choice);
        selection->jumps_away |=
            choice.roles && choice.function->jumps_away && !choice.function->skip_reason;
    }
    choices_count_once(choices);
    return choices;
}

bool selection_watches(const FunctionSelection *selection, HookModule *module)
{
    return selection->jumps_away && !module_is_off_limits(path_of(module)) &&
           (is_own(selection, module) || g_hash_table_contains(selection->decoded, module)) &&
           hook_module_is_safe(module);
}

void selection_warn_unmatched(const FunctionSelection *selection)
{
    guint count = 0;
    FOR_EACH_POINTER (const FunctionPattern, pattern, selection->patterns->items) {
        if (!pattern->is_matched && count++ < WARNING_LIMIT)
            say("%s: no function matched \"%s\"; \"tickscope functions\" lists the names",
                pattern->origin, pattern->text);
        if (pattern->names_label && !pattern->names_function && count++ < WARNING_LIMIT)
            say("%s: \"%s\" was not hooked, since it is an entry point or part of a function",
                pattern->origin, pattern->text);
    }
    if (count > WARNING_LIMIT)
        say("%u more names matched no function", count - WARNING_LIMIT);
    for (char **pattern = selection->module_patterns; pattern && *pattern; pattern++) {
        if (!g_hash_table_contains(selection->fitted_patterns, *pattern))
            say("--module: no module matched \"%s\"; give its file name or a glob", *pattern);
    }
}
