#include "analysis/events/argument.h"

#include <inttypes.h>

Cell argument_cell(const EventArgumentRow *argument)
{
    return argument->type == VALUE_TEXT   ? cell_text(argument->text)
           : argument->type == VALUE_REAL ? cell_real(argument->real)
                                          : cell_integer(argument->integer);
}

const char *argument_text(const EventArgumentRow *argument, GString *text)
{
    if (argument->type == VALUE_TEXT)
        g_string_assign(text, argument->text);
    else if (argument->type == VALUE_REAL)
        g_string_printf(text, "%.15g", argument->real);
    else
        g_string_printf(text, "%" PRId64, argument->integer);
    return text->str;
}

GHashTable *argument_latest_markers_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

ArgumentOwner argument_owner_of_marker(GHashTable *latest, const MarkerRow *marker)
{
    void *key = GSIZE_TO_POINTER(marker->span.lane);
    ArgumentOwner *owner = g_hash_table_lookup(latest, key);
    if (!owner)
        g_hash_table_insert(latest, key, owner = g_new0(ArgumentOwner, 1));
    owner->marker_rank = owner->span.start_ns == marker->span.start_ns ? owner->marker_rank + 1 : 1;
    owner->span = marker->span;
    return *owner;
}

Scan *argument_scan_new(Capture *capture, const ArgumentOwner *owner)
{
    return scan_new(capture, &(Selection){.kind = STREAM_EVENT_ARGUMENTS,
                                          .from_ns = owner->span.start_ns,
                                          .to_ns = owner->span.start_ns});
}

static bool belongs_to(const EventArgumentRow *argument, const ArgumentOwner *owner)
{
    return owner->event_id ? argument->event_id == owner->event_id
                           : argument->marker_rank == owner->marker_rank &&
                                 argument->span.lane == owner->span.lane;
}

const EventArgumentRow *argument_next(Scan *scan, const ArgumentOwner *owner)
{
    const EventArgumentRow *argument;
    while ((argument = scan_next(scan)) && !belongs_to(argument, owner))
        continue;
    return argument;
}
