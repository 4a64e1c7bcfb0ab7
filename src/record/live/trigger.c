#include "record/live/trigger.h"

#include <fnmatch.h>

#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"
#include "store/event_names/frame.h"
#include "store/event_names/name.h"

/* Of the events that ran over and are in no stretch yet, the first so many and the last are kept.
 */
#define OVERRUN_LIMIT 4096

/* Of each chunk, this many short events are tried against the patterns, to find a misspelt one. */
#define TRIAL_LIMIT 256

/* Until a rule matches, this many formats are kept, to show what it could have named. */
#define SEEN_LIMIT 12

typedef struct Rule {
    char *pattern;
    int64_t limit_ns;
    bool is_format;     /* of a site so far: it then stands for that format alone, as in a view */
    FrameSource source; /* of a rule like "Frame *": the best that has been seen */
    bool has_main_series;
} Rule;

typedef struct Overrun {
    int64_t event_id;
    int64_t start_ns;
    int64_t due_ns; /* its end; or, while it is open, when it will be over its time */
    bool is_open;
    char *name;
} Overrun;

struct Trigger {
    GArray *rules;
    GArray *overruns;
    const LiveSites *sites;
    GString *name;
    int64_t least_limit_ns;
    int64_t open_count;
    int64_t reported_id; /* of the last event that fired while it was open */
    bool has_matched;
    GPtrArray *seen; /* of formats, in quotes */
};

static void rule_clear(void *rule)
{
    g_free(((Rule *)rule)->pattern);
}

static void overrun_clear(void *overrun)
{
    g_free(((Overrun *)overrun)->name);
}

static bool add_rule(Trigger *trigger, const char *text, GError **error)
{
    const char *sign = strrchr(text, '>');
    Rule rule = {g_strstrip(g_strndup(text, sign ? sign - text : 0)), .is_format = false};
    g_autofree char *limit = g_strstrip(g_strdup(sign ? sign + 1 : ""));
    bool valid = *rule.pattern && duration_parse(limit, &rule.limit_ns, NULL);
    g_array_append_val(trigger->rules, rule);
    trigger->least_limit_ns = MIN(trigger->least_limit_ns, rule.limit_ns);
    return valid || error_set(error,
                              "--trigger cannot be \"%s\"; give an event and a time, in quotes, "
                              "such as 'Frame *>20ms'",
                              text);
}

Trigger *trigger_new(char *const *rules, GError **error)
{
    g_autoptr(Trigger) trigger = g_new(Trigger, 1);
    *trigger = (Trigger){.rules = g_array_new(false, false, sizeof(Rule)),
                         .overruns = g_array_new(false, false, sizeof(Overrun)),
                         .name = g_string_new(NULL),
                         .seen = g_ptr_array_new_null_terminated(0, g_free, true),
                         .least_limit_ns = INT64_MAX};
    g_array_set_clear_func(trigger->rules, rule_clear);
    g_array_set_clear_func(trigger->overruns, overrun_clear);
    for (; *rules; rules++) {
        if (!add_rule(trigger, *rules, error))
            return NULL;
    }
    return g_steal_pointer(&trigger);
}

void trigger_free(Trigger *trigger)
{
    if (!trigger)
        return;
    g_array_unref(trigger->rules);
    g_array_unref(trigger->overruns);
    g_string_free(trigger->name, true);
    g_ptr_array_unref(trigger->seen);
    g_free(trigger);
}

static void note_seen(Trigger *trigger, const char *format)
{
    if (trigger->has_matched || trigger->seen->len == SEEN_LIMIT)
        return;
    g_autofree char *quoted = g_strdup_printf("\"%.60s\"", format);
    if (!g_ptr_array_find_with_equal_func(trigger->seen, quoted, g_str_equal, NULL))
        g_ptr_array_add(trigger->seen, g_steal_pointer(&quoted));
}

/* The lowest limit among the rules that name the event, or INT64_MAX. Leaves its name behind. */
static int64_t limit_of(Trigger *trigger, const EventRow *event)
{
    const SiteRow *site = live_sites_find(trigger->sites, event->site_id);
    int64_t limit_ns = INT64_MAX;
    if (site)
        name_format(trigger->name, site, event->first_argument, event->more_arguments);
    for (size_t i = 0; site && i < trigger->rules->len; i++) {
        const Rule *rule = &g_array_index(trigger->rules, Rule, i);
        bool is_frame = event->depth < 0 && rule->source == frame_source_of(site) &&
                        (rule->source != FRAMES_FROM_MARK || !rule->has_main_series ||
                         g_str_equal(site->format, MAIN_SERIES_FORMAT));
        if (is_frame || g_str_equal(rule->pattern, site->format) ||
            (!rule->is_format && (g_str_equal(rule->pattern, trigger->name->str) ||
                                  fnmatch(rule->pattern, trigger->name->str, 0) == 0)))
            limit_ns = MIN(limit_ns, rule->limit_ns);
    }
    trigger->has_matched |= limit_ns < INT64_MAX;
    if (site)
        note_seen(trigger, site->format);
    return limit_ns;
}

static void remove_overrun(Trigger *trigger, size_t index)
{
    trigger->open_count -= g_array_index(trigger->overruns, Overrun, index).is_open;
    g_array_remove_index_fast(trigger->overruns, index);
}

static void forget_open(Trigger *trigger, int64_t event_id)
{
    for (size_t i = trigger->overruns->len; i-- > 0;) {
        const Overrun *overrun = &g_array_index(trigger->overruns, Overrun, i);
        if (overrun->is_open && overrun->event_id == event_id)
            remove_overrun(trigger, i);
    }
}

static void judge(Trigger *trigger, const EventRow *event, bool is_open)
{
    int64_t limit_ns = limit_of(trigger, event);
    if (limit_ns == INT64_MAX || (!is_open && event->span.duration_ns <= limit_ns) ||
        event->id == trigger->reported_id)
        return;
    if (trigger->overruns->len > OVERRUN_LIMIT)
        remove_overrun(trigger, OVERRUN_LIMIT);
    Overrun overrun = {event->id, event->span.start_ns,
                       event->span.start_ns + (is_open ? limit_ns : event->span.duration_ns),
                       is_open, g_strdup(trigger->name->str)};
    g_array_append_val(trigger->overruns, overrun);
    trigger->open_count += is_open;
}

static void note_formats(Trigger *trigger, const SiteRow *sites, size_t count)
{
    FOR_EACH (Rule, rule, trigger->rules) {
        for (const SiteRow *site = sites; !rule->is_format && site < sites + count; site++)
            rule->is_format = g_strcmp0(rule->pattern, site->format) == 0;
        if (!pattern_means_frames(rule->pattern))
            continue;
        for (const SiteRow *site = sites; site < sites + count; site++) {
            const char *format = site->format ?: "";
            if (site->source >= SITE_MARK || g_str_equal(format, PRESENT_FORMAT))
                rule->source = MAX(rule->source, frame_source_of(site));
            else if (g_str_equal(rule->pattern, format) || fnmatch(rule->pattern, format, 0) == 0)
                rule->source = MAX(rule->source, FRAMES_FROM_EVENT);
            rule->has_main_series |=
                site->source == SITE_MARK && g_str_equal(format, MAIN_SERIES_FORMAT);
        }
    }
}

static void look_at(const WrittenChunk *chunk, void *context)
{
    Trigger *trigger = context;
    if (chunk->kind == STREAM_SITES)
        note_formats(trigger, chunk->rows, chunk->row_count);
    const EventRow *events = chunk->rows;
    bool has_events = chunk->kind == STREAM_EVENTS || chunk->kind == STREAM_TITLE_FRAMES;
    for (size_t i = 0; has_events && i < chunk->row_count; i++) {
        /* One that was open at a checkpoint ends in a shared chunk. */
        if (trigger->open_count && (chunk->is_shared || chunk->is_unfinished))
            forget_open(trigger, events[i].id);
        if (chunk->is_unfinished || events[i].span.duration_ns > trigger->least_limit_ns ||
            (!trigger->has_matched && i < TRIAL_LIMIT))
            judge(trigger, &events[i], chunk->is_unfinished);
    }
}

void trigger_watch(Trigger *trigger, Writer *writer, const LiveSites *sites)
{
    trigger->sites = sites;
    writer_observe(writer, look_at, trigger);
}

/* An open event gets this long to end, so that the capture shows the whole of a mere hitch. */
#define HANG_NS SECOND_NS

static int64_t firing_time_ns(const Overrun *overrun)
{
    return overrun->due_ns + (overrun->is_open ? HANG_NS : 0);
}

char *trigger_find(Trigger *trigger, int64_t since_ns, int64_t until_ns, int64_t *fired_ns)
{
    for (size_t i = trigger->overruns->len; i-- > 0;) {
        if (firing_time_ns(&g_array_index(trigger->overruns, Overrun, i)) <= since_ns)
            remove_overrun(trigger, i);
    }
    const Overrun *first = NULL;
    FOR_EACH (const Overrun, overrun, trigger->overruns) {
        int64_t time_ns = firing_time_ns(overrun);
        if ((!overrun->is_open || time_ns <= until_ns) &&
            (!first || time_ns < firing_time_ns(first)))
            first = overrun;
    }
    if (!first)
        return NULL;
    *fired_ns = firing_time_ns(first);
    if (first->is_open)
        trigger->reported_id = first->event_id;
    return g_strdup_printf("%s %s %s", first->name, first->is_open ? "had not ended after" : "took",
                           duration_format(*fired_ns - first->start_ns).text);
}

bool trigger_has_matched(const Trigger *trigger)
{
    return trigger->has_matched;
}

char *trigger_names_seen(const Trigger *trigger)
{
    return trigger->seen->len ? g_strjoinv(", ", (char **)trigger->seen->pdata) : NULL;
}
