/* Learns that a title has loaded a library, or is about to call exec, while the thread that did so
 * waits. Between those moments the title is not traced, so its signals cost nothing. */
#pragma once

#include "instrument/patch/detours.h"

typedef struct Gate Gate;

/* Fails if another recorder has the title's gate. Free it on the thread that opened it. */
Gate *gate_open(Remote *remote, GError **error);
void gate_free(Gate *gate);

/* The detours that lead to the gate, for the loader or for libc; NULL for any other library. */
DetourSet *gate_detours(const Gate *gate, const Target *target, const Library *library);

/* Where the page of protocol/gate.h is among the target's regions; or 0. */
uint64_t gate_find_page(const Target *target);

/* While it is open, no thread waits at it. */
void gate_set_open(Gate *gate, bool is_open);

/* While it is unattended, no thread waits at it either, and each that comes is counted. */
void gate_set_unattended(Gate *gate, bool is_unattended);

/* How many threads have gone on without the recorder since the last call. */
uint32_t gate_take_missed_count(Gate *gate);

/* The same for those that gave up waiting, which that count leaves out. */
uint32_t gate_take_unanswered_count(Gate *gate);

/* Whether the title has installed a seccomp filter since the gate was opened, or is about to. If
 * so, its threads pass by from here on, and are counted. */
bool gate_notice_sandbox(Gate *gate, const Target *target);

typedef struct GateRequest {
    uint32_t word;
    bool is_exec;
} GateRequest;

/* Waits a moment for a thread to come. */
bool gate_wait(Gate *gate, GateRequest *request);

/* That thread's number here; 0 if it is gone. */
pid_t gate_find_thread(const GateRequest *request, pid_t pid);

void gate_let_pass(Gate *gate, const GateRequest *request);
