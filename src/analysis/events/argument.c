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

Scan *argument_scan_new(Capture *capture, const EventRow *event)
{
    return scan_new(capture, &(Selection){.kind = STREAM_EVENT_ARGUMENTS,
                                          .from_ns = event->span.start_ns,
                                          .to_ns = event->span.start_ns});
}

const EventArgumentRow *argument_next(Scan *scan, const EventRow *event)
{
    const EventArgumentRow *argument;
    while ((argument = scan_next(scan)) && argument->event_id != event->id)
        continue;
    return argument;
}
