/* The sources of scheduling and samples, one for each level of access. */
#pragma once

#include "record/privileges.h"
#include "record/session.h"

/* Everything, for every process in scope. The privileges must outlive the source. */
Source *bpf_source_new(Session *session, const Privileges *privileges, GError **error);

/* Samples, and switches without stacks or wakers, for the title's tree. */
Source *perf_source_new(Session *session, const Privileges *privileges, GError **error);

/* Only the names and lives of the processes that neither of those reports on. */
Source *poll_source_new(Session *session);
