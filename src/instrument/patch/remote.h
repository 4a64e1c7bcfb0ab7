/* Borrows a held thread to make calls inside the title.
 *
 * Every call ends in a sigreturn to a frame that holds the thread's own state. The recorder steps
 * in just before that; if it has died or given up, the thread finds its own way back. */
#pragma once

#include "instrument/patch/target.h"
#include "instrument/patch/tracee.h"

#define REMOTE_ARGUMENT_COUNT 6
#define REMOTE_CODE_BYTES 64

typedef struct RemoteArguments {
    uint64_t values[REMOTE_ARGUMENT_COUNT];
} RemoteArguments;

#define ARGUMENTS(...) ((RemoteArguments){{__VA_ARGS__}})

typedef struct Remote {
    Target *target;
    Tracee *tracee;
    ThreadRegisters own_registers;
    ThreadRegisters resumed_registers; /* with which it finishes a system call that was cut short */
    int64_t own_call_start_ns;
    uint64_t own_signal_mask;
    GByteArray *own_vector_state;
    uint64_t frame_address;
    uint64_t code_address;
    uint8_t replaced_code[REMOTE_CODE_BYTES];
    uint64_t stack_address; /* of a stack for the calls; or 0 */
    uint64_t stack_top;
    bool has_run;
    bool is_lost; /* a call did not come back */
} Remote;

bool remote_begin(Remote *remote, Target *target, Tracee *tracee, GError **error);

/* Leaves the thread held, as it was. */
void remote_end(Remote *remote);

/* These return the result, or minus an errno; -ESRCH once the thread is lost. */
int64_t remote_syscall(Remote *remote, int number, RemoteArguments arguments);
int64_t remote_call(Remote *remote, uint64_t function, RemoteArguments arguments);

/* Copies a few bytes into the title, to stay until remote_end. Returns their address, or 0. */
uint64_t remote_push(Remote *remote, const void *bytes, size_t size_bytes);

/* Moves a memfd from the title to the recorder. Returns its descriptor, or minus an errno. */
int remote_take_file(Remote *remote, int title_fd);
