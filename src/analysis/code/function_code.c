#include "analysis/code/function_code.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/query/source_files.h"
#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"
#include "instrument/plan/advice.h"

#define OVERLOAD_LIMIT 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void code_samples_add(CodeSamples *samples, const WeightedStack *stack, bool is_innermost)
{
    int64_t count = stack->weights[COUNT_WEIGHT];
    samples->exclusive += is_innermost ? count : 0;
    samples->inclusive += samples->latest_stack_id != stack->stack_id ? count : 0;
    samples->latest_stack_id = stack->stack_id;
}

GArray *code_sampled_stacks(const Filter *filter, GError **error)
{
    g_auto(StackQuery) query = {filter, &stack_sources[STACKS_OF_SAMPLES], COUNT_WEIGHT,
                                GROUP_BY_NOTHING};
    return stack_query_choose_scope(&query, error) ? stack_query_list(&query, error) : NULL;
}

/* Returns CodeSamples by function id. Time in the kernel is exclusive to the function that entered
 * it, and time in an inlined call to the function that holds the call. */
static CodeSamples *count_functions(const Filter *filter, const GArray *stacks)
{
    Capture *capture = filter->capture;
    CodeSamples *samples = g_new0(CodeSamples, capture_last_id(capture, STREAM_FUNCTIONS) + 1);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    FOR_EACH (const WeightedStack, stack, stacks) {
        if (filter_cancelled(filter))
            break;
        capture_expand_stack(capture, stack->stack_id, entries);
        bool is_charged = false;
        FOR_EACH (const StackEntry, entry, entries) {
            bool is_own = !is_charged && !entry->inlined &&
                          capture_module(capture, entry->frame->module_id)->kind != MODULE_KERNEL;
            code_samples_add(&samples[capture_function(capture, entry->location->function_id)->id],
                             stack, is_own);
            is_charged |= is_own;
        }
    }
    return samples;
}

static const FunctionRow *choose_among(const Filter *filter, const GArray *ids,
                                       const CodeSamples *samples, GError **error)
{
    Capture *capture = filter->capture;
    const FunctionRow *chosen = capture_function(capture, id_set_at(ids, 0));
    g_autoptr(GPtrArray) sampled = g_ptr_array_new();
    FOR_EACH (const int64_t, id, ids) {
        const FunctionRow *function = capture_function(capture, *id);
        if (!function->id || !samples[function->id].inclusive)
            continue;
        chosen = function;
        g_ptr_array_add(
            sampled, (void *)label_printf(filter, "%s in %s (id %" PRId64 ")", function->signature,
                                          label_module(capture, function->module_id), *id));
    }
    if (sampled->len <= 1)
        return chosen;
    g_autofree char *list = advice_join(sampled, OVERLOAD_LIMIT, "and");
    error_set(error, "\"%s\" fits %s; give one signature, or --function-id",
              filter_text(filter, "function"), list);
    return NULL;
}

const FunctionRow *code_choose_function(const Filter *filter, const GArray *stacks, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(GArray) ids = NULL;
    if (!function_search(filter, filter_text(filter, "function"),
                         filter_number(filter, "function-id"), "functions", &ids, error))
        return NULL;
    if (ids && ids->len == 1) {
        const FunctionRow *function = capture_find(capture, STREAM_FUNCTIONS, id_set_at(ids, 0));
        if (!function)
            error_set(error, "no function has that id; the view \"functions\" lists them");
        return function;
    }
    g_autofree CodeSamples *samples = count_functions(filter, stacks);
    if (ids)
        return choose_among(filter, ids, samples, error);
    int64_t busiest = 0;
    samples[0].exclusive = 0;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_FUNCTIONS); id++)
        busiest = samples[id].exclusive > samples[busiest].exclusive ? id : busiest;
    return capture_function(capture, busiest);
}

const LocationRow *code_inlining_location(Capture *capture, const LocationRow *location)
{
    return location->caller_id < location->id
               ? capture_find(capture, STREAM_LOCATIONS, location->caller_id)
               : NULL;
}

const LocationRow *code_own_location(Capture *capture, const LocationRow *innermost,
                                     int64_t function_id)
{
    const LocationRow *own = NULL;
    for (const LocationRow *at = innermost; at; at = code_inlining_location(capture, at))
        own = at->function_id == function_id ? at : own;
    return own;
}

static bool is_newer_than(Capture *capture, const char *path)
{
    g_autofree char *found = source_files_find(path);
    MachineRow machine = capture_machine(capture);
    struct stat status;
    return found && machine.real_time_ns && stat(found, &status) == 0 &&
           status.st_mtime > machine.real_time_ns / SECOND_NS + 1;
}

GPtrArray *code_read_lines(Capture *capture, const FileRow *file, Table *table)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (!file->id)
        return lines;
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *contents = source_files_read(file->path, &unreadable);
    if (unreadable)
        table_note(table, "%s", unreadable->message);
    else if (is_newer_than(capture, file->path))
        table_note(table, "%s was saved after the capture, so its lines may have moved.",
                   file->path);
    char *rest = contents;
    if (rest && g_str_has_prefix(rest, BYTE_ORDER_MARK))
        rest += strlen(BYTE_ORDER_MARK);
    while (rest && *rest) {
        size_t length = strcspn(rest, "\r\n");
        g_ptr_array_add(lines, g_strchomp(g_strndup(rest, length)));
        rest += length;
        rest += *rest == '\r';
        rest += *rest == '\n';
    }
    return lines;
}
