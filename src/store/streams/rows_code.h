/* The machine code around the addresses of samples. rows.h has the rules for all rows. */
#pragma once

#include "store/streams/rows.h"

// clang-format off
#define SAMPLED_CODE_FIELDS(X) \
    X(DELTA(ID("instruction")), id, "") \
    X(ID_OF(MODULES), module_id, "") \
    X(DELTA(ADDRESS), address, "In the module, as in code_addresses") \
    X(DELTA(ID_OF(LOCATIONS)), location_id, "The innermost") \
    X(ID_OF(FUNCTIONS), target_id, "The other function that it calls or jumps to directly") \
    X(BLOB, bytes, "")
DICTIONARY_STREAM(SAMPLED_CODE, 53, "sampled_code", SampledCodeRow, SAMPLED_CODE_FIELDS)
// clang-format on
