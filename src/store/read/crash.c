#include "store/read/crash.h"

#define CALL_LIMIT 24

static char *describe_call(Capture *capture, const StackEntry *entry)
{
    const char *function = capture_function(capture, entry->location->function_id)->name;
    const char *file = capture_file(capture, entry->location->file_id)->path;
    const char *path = *file ? file : capture_module(capture, entry->frame->module_id)->path;
    g_autofree char *place = g_path_get_basename(*path ? path : "unknown code");
    if (!*function)
        return g_strdup_printf("%s+0x%lx", place, entry->frame->address);
    if (strstr(function, "+0x")) /* "module+0x1234", in stripped code */
        return g_strdup(function);
    return *file ? g_strdup_printf("%s (%s:%ld)", function, place, entry->location->line)
                 : g_strdup_printf("%s (%s)", function, place);
}

char **capture_describe_crash(Capture *capture)
{
    GPtrArray *lines = g_ptr_array_new();
    const char *sentence = capture_metadata(capture, CRASH_KEY);
    const char *stack_id = capture_metadata(capture, CRASH_STACK_KEY);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    if (sentence)
        g_ptr_array_add(lines, g_strdup(sentence));
    if (sentence && stack_id)
        capture_expand_stack(capture, g_ascii_strtoll(stack_id, NULL, 10), entries);
    for (guint i = 0; i < MIN(entries->len, CALL_LIMIT); i++)
        g_ptr_array_add(lines, describe_call(capture, &g_array_index(entries, StackEntry, i)));
    if (entries->len > CALL_LIMIT)
        g_ptr_array_add(lines, g_strdup_printf("and %u more", entries->len - CALL_LIMIT));
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}
