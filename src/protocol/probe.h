/* How a patched function reaches the probe, the library that times hooked calls inside a title.
 * The probe always comes from the recorder's own install, so none of this is released.
 *
 * A hook is a ProbeHook and a thunk. The function's first bytes jump to the thunk, which is:
 *
 *     48 89 44 24 f8       mov %rax, -8(%rsp)
 *     48 8d 05 xx xx xx xx lea hook(%rip), %rax
 *     ff 25 xx xx xx xx    jmp *address_of_the_stub(%rip)
 *
 * The stub calls or jumps to `body` with every register, and the stack, as the function got them.
 * While no capture is running it only does that. Hooks and thunks must never be unmapped. */
#pragma once

#include <stdint.h>

#define PROBE_LIBRARY_NAME "libtickscope-probe.so" /* in libexec/tickscope */
#define PROBE_STUB_SYMBOL "tickscope_probe_stub"

#define PROBE_HOOK_LIMIT (1 << 21)

/* A function with a role is watched for what it does. It gets no call of its own in the capture,
 * and its return address is left alone, so those that read theirs can take such a hook. */
typedef enum ProbeRole {
    PROBE_ROLE_NONE,
    /* In libc, for every capture. */
    PROBE_ROLE_LONGJMP, /* longjmp and its aliases, and __longjmp_chk */
    PROBE_ROLE_SWAPCONTEXT,
    PROBE_ROLE_SETCONTEXT,
    PROBE_ROLE_SIGALTSTACK,
    PROBE_ROLE_PRCTL,
    PROBE_ROLE_SYSCALL,
    /* In libtickscope, for --on-begin-capture. */
    PROBE_ROLE_BEGIN_CAPTURE,
    PROBE_ROLE_END_CAPTURE,
    PROBE_ROLE_CAPTURE_STATE,
    /* The function looks at its caller, as dlopen does. A hooked call that tail-calls such a
     * function ends there, and passes its true return address on. */
    PROBE_ROLE_SEES_CALLER
} ProbeRole;

/* In place of a role: this bit, and the hook number of a function. The hook is on a part that gcc
 * has split off that function, and is timed as a call of its own only if other code enters it. */
#define PROBE_PART_OF (UINT32_C(1) << 31)

typedef struct ProbeHook {
    uint64_t body;   /* the relocated prologue, which goes on into the rest of the function */
    uint32_t number; /* from 1, below the limit; unique in a capture. Unused with a role */
    uint32_t role;
} ProbeHook;
