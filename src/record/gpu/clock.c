#include "record/gpu/clock.h"

#include <math.h>

#include "base/duration.h"

/* A reading is good to some microseconds, so the rate needs readings this far apart. */
#define RATE_BASE_NS (250 * MILLISECOND_NS)
/* A clock that differs more from its stated rate has been reset, as when the GPU slept. */
#define RATE_TOLERANCE 0.01
#define NUMBER_LIMIT 0x1p60

static int64_t bounded(double value)
{
    return (int64_t)fmax(-NUMBER_LIMIT, fmin(NUMBER_LIMIT, value));
}

/* The ticks from one pair to another, with as many whole wraps as their times suggest. */
static double ticks_between(const DeviceClock *clock, ClockPair from, ClockPair to, unsigned bits)
{
    int64_t expected = bounded(((double)to.time_ns - (double)from.time_ns) / clock->tick_ns);
    unsigned shift = 64 - bits;
    int64_t more = (int64_t)((to.ticks - from.ticks - expected) << shift) >> shift;
    return (double)expected + (double)more;
}

DeviceClock device_clock_make(double tick_ns)
{
    tick_ns = tick_ns >= 1e-3 && tick_ns <= 1e6 ? tick_ns : 1;
    return (DeviceClock){.nominal_tick_ns = tick_ns, .tick_ns = tick_ns};
}

void device_clock_read(DeviceClock *clock, ClockPair reading, unsigned bits)
{
    clock->has_readings = true;
    clock->anchor = reading;
    if (clock->base.time_ns && reading.time_ns - clock->base.time_ns < RATE_BASE_NS)
        return;
    if (clock->base.time_ns) {
        double tick_ns = (double)(reading.time_ns - clock->base.time_ns) /
                         ticks_between(clock, clock->base, reading, bits);
        if (fabs(tick_ns / clock->nominal_tick_ns - 1) < RATE_TOLERANCE)
            clock->tick_ns = tick_ns;
    }
    clock->base = reading;
}

void device_clock_confine(DeviceClock *clock, ClockPair begin_after, ClockPair end_before,
                          unsigned bits)
{
    if (clock->has_readings)
        return;
    if (!clock->anchor.time_ns)
        clock->anchor = end_before;
    if (device_clock_ns(clock, begin_after, bits) < begin_after.time_ns)
        clock->anchor = begin_after;
    if (device_clock_ns(clock, end_before, bits) > end_before.time_ns)
        clock->anchor = end_before;
}

int64_t device_clock_ns(const DeviceClock *clock, ClockPair near, unsigned bits)
{
    return clock->anchor.time_ns +
           bounded(ticks_between(clock, clock->anchor, near, bits) * clock->tick_ns);
}
