/* Reads the counters that the recorder measures itself, which belong to no process. */
#pragma once

#include "analysis/query/filter.h"

/* The first of its highest values in the range, with the one that holds as the range begins. All
 * zeros if it has none above zero. */
CounterRow gauge_peak(const Filter *filter, int64_t gauge_id);

/* Gives it a lane of the timeline, under that process or, for 0, after all of them. */
void lanes_add_gauge(Table *lanes, const Filter *filter, int64_t gauge_id, int64_t process_id);
