/* Notices a seccomp filter before it goes in, and gives up each system call that it could kill. */
#include "target/common/sandbox.h"
#include "protocol/seccomp_filter.h"
#include "target/allocations/report.h"
#include "target/common/readable.h"

void memory_before_system_call(const SandboxCall *call);
void memory_before_system_call(const SandboxCall *call)
{
    SeccompRequest request = sandbox_request(call);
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
