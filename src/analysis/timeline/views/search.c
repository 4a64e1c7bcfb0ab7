/* The next or the previous event, marker, hooked call, GPU batch or GPU event whose name holds
 * some text, in any case. An event also matches by an argument, written as key=value.
 * Matches are in order of start, then thread id, then event id; a marker's id is 0. */
#include <string.h>

#include "analysis/events/argument.h"
#include "analysis/events/event.h"
#include "analysis/events/event_pattern.h"
#include "analysis/query/pattern.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "store/event_names/name.h"

static const Column columns[] = {
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
};

static const Parameter parameters[] = {
    {"text", PARAMETER_TEXT, "What the name holds", ""},
    {"direction", PARAMETER_CHOICE, "Which way to look", "next", "next|previous"},
    {"start", PARAMETER_DURATION, "Look from here, and not from an end of the range"},
    {"lane", PARAMETER_INTEGER, "The thread id of the match to go on from"},
    {"id", PARAMETER_INTEGER, "Its event id"},
    {0}};

typedef struct SearchPosition {
    Span span;
    int64_t id;
} SearchPosition;

typedef struct Search {
    const Filter *filter;
    const char *text;
    int direction; /* 1 or -1 */
    SearchPosition origin;
    StreamKind stream; /* the one that is being read */
    bool found;
    StreamKind best_stream;
    SearchPosition best;
    GString *best_name;
    GString *name;
    GArray *stretches;     /* of Span: where folded events may match */
    GHashTable *may_match; /* from a site's id, or minus a function's, to 1 for no, or 2 for yes */
} Search;

/* Whether `a` comes before `b`, going the search's way. */
static bool precedes(const Search *search, const SearchPosition *a, const SearchPosition *b)
{
    int order = COMPARE(a->span.start_ns, b->span.start_ns) ?: COMPARE(a->span.lane, b->span.lane) ?: COMPARE(a->id, b->id);
    return order * search->direction < 0;
}

/* A format that takes only numbers cannot gain a letter that no number is written with. */
static bool could_format_to(const SiteRow *site, const char *text)
{
    if (!*site->argument_types)
        return text_holds(site->format, text);
    for (const char *at = site->format; (at = strchr(at, '%'));) {
        at += 1 + strspn(at + 1, "-+ #0123456789.*hlIzjtL");
        if (!*at || !strchr("diuxXofFeEgG%", *at++))
            return true;
    }
    for (; *text; text++) {
        char letter[] = {g_ascii_tolower(*text), '\0'};
        if (g_ascii_isalpha(*letter) && !strstr("abcdefinx", letter) &&
            !text_holds(site->format, letter))
            return false;
    }
    return true;
}

static bool site_may_match(Search *search, int64_t site_id)
{
    Capture *capture = search->filter->capture;
    bool is_call = search->stream == STREAM_CALLS;
    void *key = GSIZE_TO_POINTER(is_call ? -(uint64_t)site_id : (uint64_t)site_id);
    int verdict = GPOINTER_TO_INT(g_hash_table_lookup(search->may_match, key));
    if (!verdict) {
        verdict = 1 + (is_call ? text_holds(capture_function(capture, site_id)->name, search->text)
                               : could_format_to(capture_site(capture, site_id), search->text));
        g_hash_table_insert(search->may_match, key, GINT_TO_POINTER(verdict));
    }
    return verdict == 2;
}

static void offer(Search *search, SearchPosition place, int64_t site_id, int64_t first_argument,
                  const Blob *more_arguments)
{
    if (!precedes(search, &search->origin, &place) ||
        (search->found && !precedes(search, &place, &search->best)) ||
        !site_may_match(search, site_id))
        return;
    if (search->stream == STREAM_CALLS)
        g_string_assign(search->name, capture_function(search->filter->capture, site_id)->name);
    else
        name_format(search->name, capture_site(search->filter->capture, site_id), first_argument,
                    more_arguments);
    if (text_holds(search->name->str, search->text)) {
        search->found = true;
        search->best = place;
        search->best_stream = search->stream;
        g_string_assign(search->best_name, search->name->str);
    }
}

static void offer_event(Search *search, const EventRow *event)
{
    offer(search, (SearchPosition){event->span, event->id}, event->site_id, event->first_argument,
          event->more_arguments);
}

static bool offer_total(const EventTotal *total, void *context)
{
    Search *search = context;
    offer_event(search, &total->longest);
    if (total->count > 1 && site_may_match(search, total->longest.site_id))
        g_array_append_val(search->stretches, total->span);
    return !filter_cancelled(search->filter);
}

/* Reads the events of a stretch one by one, as far as they could beat the best match. */
static void search_stretch(Search *search, int64_t lane, int64_t from_ns, int64_t to_ns)
{
    if (search->found && search->direction < 0)
        from_ns = MAX(from_ns, search->best.span.start_ns);
    Selection selection = selection_of_lane(search->stream, &lane, from_ns, to_ns);
    g_autoptr(Scan) scan = scan_new(search->filter->capture, &selection);
    for (const EventRow *event; !filter_cancelled(search->filter) && (event = scan_next(scan));) {
        if (search->found && search->direction > 0 &&
            event->span.start_ns > search->best.span.start_ns)
            break;
        offer_event(search, event);
    }
}

static void search_nested(Search *search, Selection selection)
{
    g_array_set_size(search->stretches, 0);
    scan_event_totals(search->filter->capture, &selection, offer_total, search);
    spans_merge(search->stretches);
    for (guint i = 0; i < search->stretches->len; i++) {
        const Span *stretch = &g_array_index(search->stretches, Span, i);
        search_stretch(search, stretch->lane, stretch->start_ns, span_end_ns(stretch));
    }
}

static Selection turn_to(Search *search, StreamKind stream, int64_t from_ns, int64_t to_ns)
{
    Selection selection = filter_selection(search->filter, stream);
    selection.from_ns = from_ns;
    selection.to_ns = to_ns;
    search->stream = stream;
    return selection;
}

static void offer_marker_of(Search *search, const EventArgumentRow *argument)
{
    const Span *span = &argument->span;
    SearchPosition place = {*span, 0};
    if (!precedes(search, &search->origin, &place) ||
        (search->found && !precedes(search, &place, &search->best)))
        return;
    Selection selection =
        selection_of_lane(STREAM_MARKERS, &span->lane, span->start_ns, span->start_ns);
    g_autoptr(Scan) scan = scan_new(search->filter->capture, &selection);
    const MarkerRow *marker;
    for (int64_t rank = 1; (marker = scan_next(scan)) && rank < argument->marker_rank; rank++)
        continue;
    if (!marker)
        return;
    search->found = true;
    search->best = place;
    search->best_stream = STREAM_MARKERS;
    marker_name(search->filter->capture, marker, search->best_name);
}

static void offer_argument(Search *search, const EventArgumentRow *argument)
{
    Capture *capture = search->filter->capture;
    argument_text(argument, search->name);
    g_string_prepend(g_string_prepend_c(search->name, '='), argument->key);
    if (!text_holds(search->name->str, search->text))
        return;
    if (!argument->event_id) {
        offer_marker_of(search, argument);
        return;
    }
    int64_t start_ns = argument->span.start_ns;
    g_autoptr(Scan) scan = scan_new(
        capture, &(Selection){STREAM_EVENTS, start_ns, start_ns, .id = argument->event_id});
    const EventRow *event = scan_next(scan);
    if (!event)
        return;
    SearchPosition place = {event->span, event->id};
    if (precedes(search, &search->origin, &place) &&
        (!search->found || precedes(search, &place, &search->best))) {
        search->found = true;
        search->best = place;
        search->best_stream = STREAM_EVENTS;
        event_name(capture, event, search->best_name);
    }
}

static void search_arguments(Search *search, Selection selection)
{
    g_autoptr(Scan) scan = scan_new(search->filter->capture, &selection);
    for (const EventArgumentRow *row;
         !filter_cancelled(search->filter) && (row = scan_next(scan));) {
        if (!search->found ||
            (row->span.start_ns - search->best.span.start_ns) * search->direction <= 0)
            offer_argument(search, row);
    }
}

static void search_gpu(Search *search, Selection selection)
{
    g_autoptr(Scan) scan = scan_new(search->filter->capture, &selection);
    for (const EventRow *event; !filter_cancelled(search->filter) && (event = scan_next(scan));)
        offer_event(search, event);
}

static void search_window(Search *search, int64_t from_ns, int64_t to_ns)
{
    Selection selection = turn_to(search, STREAM_MARKERS, from_ns, to_ns);
    g_autoptr(Scan) scan = scan_new(search->filter->capture, &selection);
    for (const MarkerRow *marker; !filter_cancelled(search->filter) && (marker = scan_next(scan));)
        offer(search, (SearchPosition){marker->span, 0}, marker->site_id, marker->first_argument,
              marker->more_arguments);

    search_nested(search, turn_to(search, STREAM_EVENTS, from_ns, to_ns));
    search_nested(search, turn_to(search, STREAM_CALLS, from_ns, to_ns));
    search_gpu(search, turn_to(search, STREAM_GPU_WORK, from_ns, to_ns));
    search_gpu(search, turn_to(search, STREAM_GPU_EVENTS, from_ns, to_ns));
    search_arguments(search, turn_to(search, STREAM_EVENT_ARGUMENTS, from_ns, to_ns));
}

/* Looks in ever longer windows, so that the work goes with the distance to the match. A long event
 * may be met early, so a match is final only once the windows have reached its start. */
static void search_outward(Search *search)
{
    const Filter *filter = search->filter;
    int64_t limit_ns = search->direction > 0 ? filter->to_ns : filter->from_ns;
    int64_t near_ns = CLAMP(search->origin.span.start_ns, filter->from_ns, filter->to_ns);
    for (int64_t length_ns = MILLISECOND_NS; !filter_cancelled(filter);
         length_ns = MIN(length_ns, TIME_LIMIT_NS / 8) * 8) {
        int64_t far_ns =
            CLAMP(near_ns + search->direction * length_ns, filter->from_ns, filter->to_ns);
        search_window(search, MIN(near_ns, far_ns), MAX(near_ns, far_ns));
        if (far_ns == limit_ns ||
            (search->found && (search->best.span.start_ns - far_ns) * search->direction < 0))
            return;
        near_ns = far_ns;
    }
}

static const char *kind_of(StreamKind stream)
{
    return stream == STREAM_CALLS        ? "call"
           : stream == STREAM_MARKERS    ? "marker"
           : stream == STREAM_GPU_WORK   ? "gpu-work"
           : stream == STREAM_GPU_EVENTS ? "gpu-event"
                                         : "event";
}

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) best_name = g_string_new(NULL);
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(Span));
    g_autoptr(GHashTable) may_match = g_hash_table_new(NULL, NULL);
    Search search = {.filter = filter,
                     .text = filter_text(filter, "text"),
                     .direction = filter_number(filter, "direction") == 0 ? 1 : -1,
                     .name = name,
                     .best_name = best_name,
                     .stretches = stretches,
                     .may_match = may_match};
    search.origin.span.lane = filter_number(filter, "lane");
    search.origin.id = filter_number(filter, "id");
    if (filter_text(filter, "start"))
        search.origin.span.start_ns = filter->origin_ns + filter_number(filter, "start");
    else
        search.origin.span.start_ns = search.direction > 0 ? -1 : filter->to_ns + 1;
    search_outward(&search);

    Table *table = TABLE_NEW(columns);
    const SearchPosition *best = &search.best;
    if (search.found)
        TABLE_ADD(table, cell_text(kind_of(search.best_stream)), cell_text(best_name->str),
                  cell_integer(best->span.lane), cell_time(filter, best->span.start_ns),
                  cell_integer(best->span.duration_ns), cell_id(best->id));
    return table;
}

const View search_view = {.name = "search",
                          .summary = "The next event, marker, call or GPU label of a name",
                          .parameters = parameters,
                          .run = run,
                          .unlisted = true};
