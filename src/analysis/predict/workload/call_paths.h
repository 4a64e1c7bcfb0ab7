/* A capture's call stacks, numbered densely and outermost first. Path 0 is empty. */
#pragma once

#include "analysis/explain/code_traits.h"

typedef struct PathCall {
    int64_t function_id;
    const FrameRow *frame;
    uint32_t place; /* tells apart the places in the function from which the next call is made */
    CodeRank rank;
    bool is_in_kernel;
} PathCall;

typedef struct CallPath {
    const PathCall *calls;
    int length;
} CallPath;

typedef struct CallPaths CallPaths;

CallPaths *call_paths_new(Capture *capture);
void call_paths_free(CallPaths *paths);

int call_paths_add(CallPaths *paths, int64_t stack_id);
int call_paths_count(const CallPaths *paths);

/* Valid until the next path is added. */
CallPath call_paths_get(const CallPaths *paths, int path);

static inline CallPath call_path_without_kernel(CallPath path)
{
    while (path.length > 0 && path.calls[path.length - 1].is_in_kernel)
        path.length--;
    return path;
}

/* The index of the first call in `path` that `other` does not make too. */
int call_path_fork(CallPath path, CallPath other);

/* A number for the call by which `path` leaves `anchor`. Samples that have the same number were in
 * the same piece of work, as the code around `anchor` sees it. */
uint32_t call_paths_branch(const CallPaths *paths, int path, int anchor);

static inline uint32_t hash_mix(uint32_t hash, uint64_t value)
{
    return (uint32_t)(((value ^ (uint64_t)hash << 32 ^ hash) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}
