#include "builder/gauge.h"

#include "base/duration.h"

#define RATE_STEP_NS (5 * MILLISECOND_NS)

int64_t gauge_new(Writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    CounterNameRow row = {.id = writer_new_id(writer, STREAM_COUNTER_NAMES), .name = name};
    writer_add(writer, STREAM_COUNTER_NAMES, &row);
    return row.id;
}

void gauge_set(Writer *writer, int64_t gauge_id, int64_t time_ns, double value)
{
    writer_add(writer, STREAM_COUNTERS, &(CounterRow){{gauge_id, time_ns, 0}, value});
}

void rate_finish(Writer *writer, const Rate *rate)
{
    if (rate->amount > 0)
        gauge_set(writer, rate->gauge_id, rate->step_start_ns,
                  rate->amount * SECOND_NS / RATE_STEP_NS);
}

void rate_add(Writer *writer, Rate *rate, int64_t time_ns, double amount)
{
    int64_t step_end_ns = rate->step_start_ns + RATE_STEP_NS;
    if (rate->amount == 0) {
        rate->step_start_ns = MAX(time_ns, rate->step_start_ns);
    } else if (time_ns >= step_end_ns) {
        rate_finish(writer, rate);
        bool follows_on = amount > 0 && time_ns < step_end_ns + RATE_STEP_NS;
        if (!follows_on)
            gauge_set(writer, rate->gauge_id, step_end_ns, 0);
        rate->step_start_ns = follows_on ? step_end_ns : time_ns + 1;
        rate->amount = 0;
    }
    rate->amount += amount;
}
