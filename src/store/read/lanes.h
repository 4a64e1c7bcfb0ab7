/* The lanes of a capture, in one form whichever dictionary holds them. */
#pragma once

#include "store/read/capture.h"
#include "store/streams/rows_lanes.h"

/* The row's id is the lane id. For a missing lane it is 0, and the texts are empty. */
LaneRow capture_lane(Capture *capture, int64_t lane_id);

/* All lanes, as LaneRows in order of lane id. */
GArray *capture_lanes(Capture *capture);
