/* Notices a seccomp filter before it goes in, and gives up each system call that it could kill. */
#include "protocol/seccomp.h"
#include "protocol/seccomp_filter.h"
#include "target/allocations/report.h"
#include "target/common/readable.h"

/* As allocations_sandbox.S pushes it. */
typedef struct SandboxCall {
    uint64_t arguments[6];
    uint64_t scratch;
    const struct {
        uint64_t body;
        uint64_t is_prctl;
    } * hooked;
} SandboxCall;

void memory_before_system_call(const SandboxCall *call);
void memory_before_system_call(const SandboxCall *call)
{
    long number = call->hooked->is_prctl ? SYS_prctl : (long)call->arguments[0];
    const uint64_t *given = call->arguments + !call->hooked->is_prctl;
    SeccompRequest request = seccomp_request_of(number, given[0], given[1], (const void *)given[2]);
    if (request.mode == SECCOMP_MODE_STRICT)
        report_give_up();
    if (request.mode != SECCOMP_MODE_FILTER)
        return;
    const void *here = (const void *)memory_before_system_call;
    if (!filter_spares(request.filter, SYS_nanosleep, here, true))
        report_stop_sleeping();
    if (!filter_spares(request.filter, SYS_rt_sigprocmask, here, false))
        readable_stop_asking();
}
