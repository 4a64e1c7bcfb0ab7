#include "analysis/predict/question.h"

#include "analysis/calls/function_choice.h"
#include "analysis/locks/lock.h"
#include "analysis/query/pattern.h"
#include "base/each.h"
#include "base/error.h"
#include "instrument/plan/advice.h"

#define SPEEDUP_LIMIT 64
#define FEW_SAMPLES 30
#define NOTABLE_LOST_SHARE 0.03

/* One value of --faster. */
typedef struct Request {
    const char *name;
    double share;
    bool may_be_event;
    bool may_be_function;
} Request;

/* "50%", or "2x". */
static bool parse_share(const char *text, double *share)
{
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    bool is_factor = g_ascii_strcasecmp(unit, "x") == 0;
    *share = is_factor ? 1 - 1 / number : number / 100;
    return (is_factor || g_str_equal(unit, "%")) && *share >= 0 && *share <= 1;
}

/* Takes "KIND:" off a name, unless that begins a C++ scope. */
static bool take_prefix(const char **name, const char *prefix)
{
    bool has_it = g_str_has_prefix(*name, prefix) && (*name)[strlen(prefix)] != ':';
    *name += has_it ? strlen(prefix) : 0;
    return has_it;
}

static bool parse_request(const Filter *filter, const char *text, Request *request, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    char *equals = strrchr(copy, '=');
    if (!equals || equals == copy || !parse_share(equals + 1, &request->share))
        return error_set(error,
                         "--faster: \"%s\" is not a name and a share of its time from 0%% to "
                         "100%%; write, for example, --faster 'update=50%%' or 'update=2x'",
                         text);
    *equals = '\0';
    request->name = label_printf(filter, "%s", g_strchomp(copy));
    request->may_be_event = !take_prefix(&request->name, "function:");
    request->may_be_function = !take_prefix(&request->name, "event:");
    return true;
}

static bool fail_unknown(const Workload *workload, const Request *request, GError **error)
{
    Capture *capture = workload->filter->capture;
    NearNames near = near_names_start(request->name);
    for (int64_t id = 1;
         request->may_be_function && id <= capture_last_id(capture, STREAM_FUNCTIONS); id++)
        near_names_offer(&near, capture_function(capture, id)->name,
                         capture_function(capture, id)->name);
    FOR_EACH (const Scope, scope, workload->scopes) {
        if (scope->format && request->may_be_event)
            near_names_offer(&near, scope->format, scope->format);
    }
    g_autofree char *list = near_names_finish(&near);
    return error_set(error, "no function or event that ran here is named \"%s\"; %s%s%s",
                     request->name,
                     list ? "did you mean " : "the views \"functions\" and \"events\" list them",
                     list ?: "", list ? "?" : "");
}

/* An event's exact name goes first, then a function's, and then the same as globs. */
static bool add_speedup(Question *question, const Request *request, int pattern, GError **error)
{
    const Workload *workload = question->predictor->workload;
    const Filter *filter = workload->filter;
    bool has_event = false, is_exact_event = false, is_exact_function = false;
    FOR_EACH (const Scope, scope, workload->scopes) {
        has_event |= request->may_be_event && scope->pattern == pattern + 1;
        is_exact_event |= scope->format && pattern_is_name(request->name, scope->format);
    }
    g_autoptr(GArray) ids = NULL;
    bool has_function =
        request->may_be_function && function_search(filter, request->name, 0, "", &ids, NULL);
    for (guint i = 0; has_function && i < ids->len; i++)
        is_exact_function |= pattern_is_name(
            request->name, capture_function(filter->capture, id_set_at(ids, i))->name);
    if (!has_event && !has_function)
        return fail_unknown(workload, request, error);
    Speedup *speedup = speedups_add(question->speedups, workload, request->name, request->share);
    if (has_event && (is_exact_event || !is_exact_function))
        speedup_add_pattern(speedup, workload, pattern);
    else
        speedup_add_functions(speedup, workload, ids);
    return true;
}

/* A lock that is named by a place, as in "update (game.c:22)", is also known by the function. */
static bool add_locks(GArray *lock_ids, const Filter *filter, const char *wanted, GError **error)
{
    g_auto(PatternSearch) search = pattern_search_start(wanted);
    NearNames near = near_names_start(wanted);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_LOCKS); id++) {
        if (!lock_kind_is_held(capture_lock(filter->capture, id)->kind))
            continue;
        const char *name = lock_name(filter, id);
        bool is_place =
            g_str_has_prefix(name, wanted) && g_str_has_prefix(name + strlen(wanted), " (");
        pattern_search_offer(&search, is_place ? wanted : name, id);
        near_names_offer(&near, name, name);
    }
    FOR_EACH (const int64_t, id, search.ids)
        id_set_add(lock_ids, *id);
    g_autofree char *list = near_names_finish(&near);
    return search.ids->len > 0 ||
           error_set(error, "no lock that a thread waited for is named \"%s\"; %s%s%s", wanted,
                     list ? "did you mean " : "the view \"locks\" lists them", list ?: "",
                     list ? "?" : "");
}

bool question_read(Question *question, const Filter *filter, GError **error)
{
    *question = (Question){.speedups = speedups_new()};
    g_auto(GStrv) locks = options_list(&filter->options, "without-lock");
    question->lock_ids = locks ? id_set_new() : NULL;
    for (char **name = locks; name && *name; name++) {
        if (!add_locks(question->lock_ids, filter, *name, error))
            return false;
    }
    g_auto(GStrv) texts = options_list(&filter->options, "faster");
    guint count = texts ? g_strv_length(texts) : 0;
    if (count > SPEEDUP_LIMIT)
        return error_set(error, "--faster can be given at most %d times; a glob names several",
                         SPEEDUP_LIMIT);
    Request requests[SPEEDUP_LIMIT] = {0};
    g_autoptr(GPtrArray) patterns =
        g_ptr_array_new_with_free_func((GDestroyNotify)event_pattern_free);
    for (guint i = 0; i < count; i++) {
        if (!parse_request(filter, texts[i], &requests[i], error))
            return false;
        g_ptr_array_add(patterns, event_pattern_new(filter->capture, requests[i].name));
    }
    question->predictor = predictor_new(filter, patterns, error);
    for (guint i = 0; question->predictor && i < count; i++) {
        if (!add_speedup(question, &requests[i], (int)i, error))
            return false;
    }
    question->change = (Change){(const Speedup *)question->speedups->data, count, 1,
                                (int)filter_number(filter, "cores"), question->lock_ids};
    return question->predictor;
}

void question_clear(Question *question)
{
    predictor_free(question->predictor);
    g_clear_pointer(&question->speedups, g_array_unref);
    g_clear_pointer(&question->lock_ids, g_array_unref);
}

void question_label(const Question *question, Table *table)
{
    const Predictor *predictor = question->predictor;
    predictor_label(predictor, table);
    FOR_EACH (const Speedup, speedup, question->speedups) {
        guint count;
        if (speedup_time_ns(speedup, predictor->graph, &count) == 0)
            table_note(
                table,
                "No thread was seen running in %s. Time in which it waits is not made shorter.",
                speedup->name);
        else if (count && count < FEW_SAMPLES)
            table_note(table, "%s has only %s; record for longer, or with --track %s.",
                       speedup->name,
                       label_count(predictor->workload->filter, count, "sample", "samples"),
                       speedup->name);
    }
    int core_count = change_core_count(&question->change, predictor->workload);
    if (predictor->graph->load.lost_share > NOTABLE_LOST_SHARE)
        table_note(table,
                   "The recorder, other programs or the scheduler kept the threads from a core for "
                   "%.0f%% of the time. The predicted times include that, and each frame gains "
                   "the share that it would without it.",
                   100 * predictor->graph->load.lost_share);
    if (core_count > predictor->workload->core_count)
        table_note(table, "The capture had %s. The title is taken to keep its number of threads.",
                   label_count(predictor->workload->filter, predictor->workload->core_count, "core",
                               "cores"));
}
