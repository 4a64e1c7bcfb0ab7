/* The source of what the kernel's GPU drivers report: tracepoints, and polled fdinfo. */
#pragma once

#include "record/privileges.h"
#include "record/session.h"

Source *gpu_driver_source_new(Session *session, const Privileges *privileges);
