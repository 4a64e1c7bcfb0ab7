/* Turns what the probe measures inside a title into calls, call nodes and bracket events, and
 * decides which window a listening capture keeps. The title may write anything to its memory. */
#pragma once

#include "protocol/probe.h"
#include "record/model/registry.h"
#include "symbols/binary/ranges.h"

/* Before anything is launched: refuses counters that do not exist, or that this machine lacks. */
bool hooks_counters_check(const RecordOptions *options, GError **error);

/* The memory of one capture, shared with the probe of one program. */
typedef struct HooksMemory HooksMemory;

/* Calls an exported function of the probe, on a thread of the title, with two integers. */
typedef bool ProbeCaller(void *context, const char *symbol, const uint64_t arguments[2],
                         int64_t *result, GError **error);

/* Starts a capture in the probe, which is loaded, before any hook is written. Takes a millisecond
 * or two of the title's thread. Any thread of the recorder may call this. `tid` is a live thread.
 */
HooksMemory *hooks_memory_new(const RecordOptions *options, pid_t pid, pid_t tid, ProbeCaller *call,
                              void *context, GError **error);

/* Whether the probe's pools have grown in the process, in this capture or an earlier one. */
bool hooks_memory_has_grown(pid_t pid);

/* Rises with each seccomp filter that the thread gets. It is at its highest if /proc does not say.
 */
int64_t hooks_sandbox_level(pid_t tid);

/* Only for memory that no reader has taken. */
void hooks_memory_free(HooksMemory *memory);

typedef enum HookUse {
    HOOK_CALLS = 1,   /* any function of a summary or callgraph; a tracked one */
    HOOK_FRAME = 8,   /* each call begins a frame */
    HOOK_BRACKET = 2, /* shown as an event */
    HOOK_TRIGGER = 4  /* named by --function */
} HookUse;

typedef struct HookFacts {
    int64_t function_id;
    unsigned uses;    /* of HookUse */
    const char *name; /* needed for a bracket only; copied at once */
} HookFacts;

/* Asked once for each hook that is called, so only those need a function's row. Returns false for a
 * number that no hook has. */
typedef bool HookDescriber(void *context, uint32_t number, HookFacts *facts);

/* The rest is for the recorder's main thread. */
typedef struct HooksReader HooksReader;

/* The memory becomes its own. `process` must stay claimed until the reader is finished. */
HooksReader *hooks_reader_new(Session *session, Process *process, HooksMemory *memory,
                              HookDescriber *describe, void *context);

/* For stacks: `size_bytes` of generated code at `address` stand for the title's instruction at
 * `original_address`. Give each thunk (as its function's entry), each moved instruction, and each
 * jump back (as its target), in any order. */
void hooks_reader_add_code(HooksReader *reader, uint64_t address, uint32_t size_bytes,
                           uint64_t original_address);

/* For samples: the function that lies there in the process has had that hook since `time_ns`. */
void hooks_reader_add_function(HooksReader *reader, AddressRange range, uint32_t number,
                               int64_t time_ns);

/* A call that was open before the hooks went in. */
typedef struct EarlyCall {
    pid_t tid;
    pid_t own_tid;
    uint32_t number;
    uint64_t slot;
    uint64_t return_address;
} EarlyCall;

#define EARLY_CALL_LIMIT 128 /* for each thread */

/* Once, before the first hooked call. Each thread's come together, outermost first. */
void hooks_reader_add_early_calls(HooksReader *reader, const GArray *calls, int64_t time_ns);

/* As Source.drain. Sets the session's window. */
bool hooks_reader_drain(HooksReader *reader, int64_t watermark_ns);

/* As Source.stop; also after an exec or the title's exit, with the time of that. */
void hooks_reader_finish(HooksReader *reader, int64_t end_ns);
