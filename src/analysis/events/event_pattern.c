#include "analysis/events/event_pattern.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/events/event.h"
#include "analysis/query/pattern.h"
#include "analysis/query/tally.h"
#include "base/error.h"

struct EventPattern {
    Capture *capture;
    char *text;
    bool is_format;
    int64_t first_site_id;
    uint64_t site_count;
    uint8_t *sites; /* each one's SiteMatch, from the first on; 0 until it has been tried */
    GString *name;
};

EventPattern *event_pattern_new(Capture *capture, const char *text)
{
    EventPattern *pattern = g_new(EventPattern, 1);
    int64_t first_id = capture_first_id(capture, STREAM_SITES);
    uint64_t count = MAX(capture_last_id(capture, STREAM_SITES) + 1 - first_id, 0);
    *pattern = (EventPattern){capture,           g_strdup(text), false,
                              first_id,          count,          g_new0(uint8_t, count),
                              g_string_new(NULL)};
    for (int64_t id = capture_first_id(capture, STREAM_SITES);
         !pattern->is_format && id <= capture_last_id(capture, STREAM_SITES); id++)
        pattern->is_format = pattern_is_name(text, capture_site(capture, id)->format);
    return pattern;
}

void event_pattern_free(EventPattern *pattern)
{
    if (!pattern)
        return;
    g_free(pattern->text);
    g_free(pattern->sites);
    g_string_free(pattern->name, TRUE);
    g_free(pattern);
}

static SiteMatch judge_site(const EventPattern *pattern, const SiteRow *site)
{
    if (pattern->is_format)
        return pattern_is_name(pattern->text, site->format) ? SITE_ALWAYS_MATCHES
                                                            : SITE_NEVER_MATCHES;
    if (pattern_matches(pattern->text, site->format))
        return SITE_ALWAYS_MATCHES;
    size_t literal_length = MIN(strcspn(site->format, "%"), strcspn(pattern->text, "*?[\\"));
    bool starts_alike = strncmp(site->format, pattern->text, literal_length) == 0;
    return *site->argument_types && starts_alike ? SITE_MAY_MATCH : SITE_NEVER_MATCHES;
}

SiteMatch event_pattern_try_site(EventPattern *pattern, int64_t site_id)
{
    uint64_t place = (uint64_t)site_id - pattern->first_site_id;
    if (place >= pattern->site_count)
        return judge_site(pattern, capture_site(pattern->capture, site_id));
    if (!pattern->sites[place])
        pattern->sites[place] = judge_site(pattern, capture_site(pattern->capture, site_id));
    return pattern->sites[place];
}

bool event_pattern_matches(EventPattern *pattern, const EventRow *event)
{
    SiteMatch match = event_pattern_try_site(pattern, event->site_id);
    if (match != SITE_MAY_MATCH)
        return match == SITE_ALWAYS_MATCHES;
    return pattern_matches(pattern->text, event_name(pattern->capture, event, pattern->name));
}

typedef struct Trial {
    EventPattern *pattern;
    bool suits;
} Trial;

static bool try_total(const EventTotal *total, void *context)
{
    Trial *trial = context;
    return trial->suits =
               total->count <= 1 ||
               event_pattern_try_site(trial->pattern, total->longest.site_id) != SITE_MAY_MATCH;
}

bool event_pattern_suits_totals(EventPattern *pattern, const Selection *selection)
{
    bool depends_on_arguments = false;
    for (int64_t id = capture_first_id(pattern->capture, STREAM_SITES);
         !pattern->is_format && !depends_on_arguments &&
         id <= capture_last_id(pattern->capture, STREAM_SITES);
         id++)
        depends_on_arguments =
            judge_site(pattern, capture_site(pattern->capture, id)) == SITE_MAY_MATCH;
    Trial trial = {pattern, true};
    if (depends_on_arguments)
        scan_event_totals(pattern->capture, selection, try_total, &trial);
    return trial.suits;
}

/* `events` and `stretches` hold disjoint spans, by lane and then time. Countless short events are
 * known only by their stretch, and are read when a question falls inside that stretch. */
struct EventScope {
    Capture *capture;
    EventPattern *pattern;
    GArray *events;
    GArray *stretches;
};

static bool gather(const EventTotal *total, void *context)
{
    EventScope *scope = context;
    const EventRow *event = &total->longest;
    if (total->count == 1 && (!scope->pattern || event_pattern_matches(scope->pattern, event)))
        g_array_append_val(scope->events, total->span);
    if (total->count > 1 &&
        (!scope->pattern ||
         event_pattern_try_site(scope->pattern, event->site_id) != SITE_NEVER_MATCHES))
        g_array_append_val(scope->stretches, total->span);
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return COMPARE(a->lane, b->lane) ?: COMPARE(a->start_ns, b->start_ns);
}

void spans_merge(GArray *spans)
{
    g_array_sort(spans, compare_places);
    guint count = 0;
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        Span *last = count ? &g_array_index(spans, Span, count - 1) : NULL;
        if (last && last->lane == span->lane && span->start_ns <= span_end_ns(last))
            last->duration_ns = MAX(last->duration_ns, span_end_ns(span) - last->start_ns);
        else
            g_array_index(spans, Span, count++) = *span;
    }
    g_array_set_size(spans, count);
}

EventScope *event_scope_new(const Filter *filter, const Selection *selection, const char *pattern)
{
    EventScope *scope = g_new(EventScope, 1);
    *scope = (EventScope){
        filter->capture, pattern ? event_pattern_new(filter->capture, pattern) : NULL,
        g_array_new(FALSE, FALSE, sizeof(Span)), g_array_new(FALSE, FALSE, sizeof(Span))};
    if (selection->id) {
        EventRow event;
        if (event_find(filter->capture, selection->id, &event))
            g_array_append_val(scope->events, event.span);
    } else {
        tally_events(filter, selection, gather, scope);
    }
    spans_merge(scope->events);
    spans_merge(scope->stretches);
    return scope;
}

void event_scope_free(EventScope *scope)
{
    if (!scope)
        return;
    event_pattern_free(scope->pattern);
    g_array_unref(scope->events);
    g_array_unref(scope->stretches);
    g_free(scope);
}

bool event_scope_choose(const Filter *filter, EventScope **scope, GError **error)
{
    Selection selection = filter_selection(filter, STREAM_EVENTS);
    selection.id = filter_number(filter, "event-id");
    const char *pattern = filter_text(filter, "event");
    *scope = pattern || selection.id ? event_scope_new(filter, &selection, pattern) : NULL;
    if (!*scope || (*scope)->events->len || (*scope)->stretches->len)
        return true;
    if (selection.id)
        return error_set(error,
                         "no event has the id %" PRId64 "; the view \"cpu-order\" lists them",
                         selection.id);
    return error_set(error, "no event matches \"%s\" here; the view \"events\" lists them",
                     pattern);
}

static bool covers(const GArray *spans, const Span *instant)
{
    guint low = 0;
    for (guint high = spans->len; low < high;) {
        guint middle = (low + high) / 2;
        if (compare_places(&g_array_index(spans, Span, middle), instant) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const Span *span = low ? &g_array_index(spans, Span, low - 1) : NULL;
    return span && span->lane == instant->lane && instant->start_ns < span_end_ns(span);
}

static bool holds_instant(EventScope *scope, Span instant)
{
    if (covers(scope->events, &instant))
        return true;
    if (!covers(scope->stretches, &instant))
        return false;
    Selection selection = selection_of_span(STREAM_EVENTS, &instant);
    g_autoptr(Scan) scan = scan_new(scope->capture, &selection);
    for (const EventRow *event; (event = scan_next(scan));) {
        if (instant.start_ns < span_end_ns(&event->span) &&
            (!scope->pattern || event_pattern_matches(scope->pattern, event)))
            return true;
    }
    return false;
}

bool event_scope_holds(EventScope *scope, const Span *span)
{
    Span instant = {span->lane, span->start_ns + span->duration_ns / 2, 0};
    if (!scope || holds_instant(scope, instant))
        return true;
    instant.lane = lane_at(scope->capture, span->lane, instant.start_ns);
    return instant.lane != span->lane && holds_instant(scope, instant);
}
