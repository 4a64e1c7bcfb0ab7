/* Turns the kernel's numbers of system calls into those of store/streams/system_calls.h. */
#pragma once

#include <stdint.h>

/* `number` is a KernelRecord's `system_call`. */
int64_t system_call_id(int32_t number);
