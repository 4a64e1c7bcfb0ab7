/* Counts rows without reading them, where the index tells. */
#pragma once

#include "store/read/scan.h"

/* How many rows a scan of the selection would give, if no chunk is damaged. */
int64_t count_rows(Capture *capture, const Selection *selection);
