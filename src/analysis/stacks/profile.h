/* Where a capture's time went, as stacks: its tree of hooked calls, or else its samples. */
#pragma once

#include "analysis/query/filter.h"

typedef struct ProfileStack {
    int64_t thread_id;
    /* Of StackEntry, innermost first. A call has a frame and a location with its function's id. */
    const GArray *entries;
    bool of_calls;
    int64_t count; /* of samples, or of calls of the innermost function */
    int64_t self_ns;
} ProfileStack;

typedef void ProfileVisitor(const ProfileStack *stack, void *context);

static inline bool profile_is_of_calls(const Capture *capture)
{
    return capture_row_count(capture, STREAM_CALL_NODES) > 0;
}

/* Fails if the capture has neither, or if a range is asked of calls, which are sums over all of it.
 */
bool profile_check(const Filter *filter, GError **error);

/* The stack lasts for the call. The same one may come several times. */
void profile_visit(const Filter *filter, ProfileVisitor *visit, void *context);
