/* A call of libc's prctl or syscall, which may be about to install a seccomp filter. */
#pragma once

#include "protocol/seccomp.h"

/* As sandbox.inc pushes it. */
typedef struct SandboxCall {
    uint64_t arguments[6];
    uint64_t scratch;
    const struct {
        uint64_t body;
        uint64_t is_prctl;
    } * hooked;
} SandboxCall;

static inline SeccompRequest sandbox_request(const SandboxCall *call)
{
    long number = call->hooked->is_prctl ? SYS_prctl : (long)call->arguments[0];
    const uint64_t *given = call->arguments + !call->hooked->is_prctl;
    return seccomp_request_of(number, given[0], given[1], (const void *)given[2]);
}
