/* What the parts of one reader share. */
#pragma once

#include "record/calls/memory.h"

typedef struct KnownHook {
    bool is_known;
    uint8_t uses; /* none if no hook has the number */
    uint32_t site_epoch;
    int64_t function_id;
    int64_t site_id; /* of a bracket, once stored */
    char *name;      /* of a bracket */
} KnownHook;

typedef struct HooksContext {
    Session *session;
    Process *process;
    HooksMemory *memory;
    TitleClock *clock;
    HookDescriber *describe;
    void *describer_context;
    KnownHook *hooks; /* PROBE_HOOK_LIMIT of them, mostly never touched */
    GPtrArray *names;
    double tick_ns; /* on average so far */
    /* What the samples said when the tree was last stored; see times.c. */
    double cost_factor;
    double common_error;
} HooksContext;

void hooks_context_learn(HooksContext *context, uint32_t number);
void hooks_context_warn_of_damage(const HooksContext *context);

static inline KnownHook *hooks_context_hook(HooksContext *context, uint32_t number)
{
    KnownHook *hook = &context->hooks[number & PROBE_NUMBER_MASK];
    if (G_UNLIKELY(!hook->is_known))
        hooks_context_learn(context, number & PROBE_NUMBER_MASK);
    return hook;
}
