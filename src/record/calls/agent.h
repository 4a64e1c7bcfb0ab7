/* The injector's agent that starts the probe in each program, and hooks the chosen functions. */
#pragma once

#include "instrument/patch/injector.h"
#include "instrument/plan/selection.h"
#include "os/message_queue.h"
#include "record/calls/reader.h"

/* A function that was chosen. Its number is its index in the agent's table, plus one. */
typedef struct Hook {
    const Binary *binary;
    const HookFunction *function;
    unsigned roles;
    uint32_t head_number;     /* for a part, of the function whose calls it continues; or 0 */
    uint64_t other_address;   /* of a part's head, or of a head's part; or 0 */
    const char *asked_symbol; /* as in a HookChoice */
} Hook;

/* What the injector's thread tells the recorder's. Exactly one of the first four is set. */
typedef struct HooksMessage {
    HooksMemory *memory; /* a program has been entered */
    DetourSet *detours;  /* these are in place, or refused */
    GArray *early_calls; /* the first hooks are in place, and these calls are open */
    bool has_left;
    pid_t pid;
    int64_t time_ns;
} HooksMessage;

typedef struct HooksAgent {
    Agent agent;
    const RecordOptions *options;
    FunctionSelection *selection;
    GHashTable *numbered; /* for each HookModule of this program, its hooks */
    uint64_t stub_address;
    int64_t sandbox_level; /* when the program was entered */
    bool wants_early_calls;
    GArray *early_calls; /* until they have been told */
    MessageQueue *messages;
    GMutex lock; /* for `hooks` */
    GArray *hooks;
} HooksAgent;

/* The injector frees it. */
HooksAgent *hooks_agent_new(const RecordOptions *options, GError **error);

/* Returns false for a number that no hook has. */
bool hooks_agent_find(HooksAgent *agent, uint32_t number, Hook *hook);

/* 0 for a function that the probe only watches. */
static inline uint32_t detour_hook_number(const Detour *detour)
{
    return (uint32_t)detour->argument;
}
