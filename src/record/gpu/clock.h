/* Converts a device's timestamps, which may wrap and drift, to CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct ClockPair {
    uint64_t ticks;
    int64_t time_ns; /* 0 if there is none */
} ClockPair;

typedef struct DeviceClock {
    double nominal_tick_ns;
    double tick_ns;
    bool has_readings;
    ClockPair anchor;
    ClockPair base; /* an earlier reading, from which the rate is measured */
} DeviceClock;

DeviceClock device_clock_make(double tick_ns);

/* Takes a reading of both clocks. `bits` of a timestamp are valid, from 1 to 64. */
void device_clock_read(DeviceClock *clock, ClockPair reading, unsigned bits);

/* Without readings, the clock is moved no further than it must be for each batch to lie between its
 * submit and the time when it was seen to be done. */
void device_clock_confine(DeviceClock *clock, ClockPair begin_after, ClockPair end_before,
                          unsigned bits);

/* Of all the times that the wrapping timestamp can mean, the nearest to `near.time_ns`. */
int64_t device_clock_ns(const DeviceClock *clock, ClockPair near, unsigned bits);
