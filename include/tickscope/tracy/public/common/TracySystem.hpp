/* Tracy's calls about threads. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_SYSTEM_HPP
#define TICKSCOPE_TRACY_SYSTEM_HPP

#include "TickscopeTracy.h"

namespace tracy
{

/* Static, since a program's files may differ in TRACY_ENABLE. */
static inline void SetThreadName(__attribute__((__unused__)) const char *name)
{
    TICKSCOPE_TRACY_IF(tickscope_name_thread(name);)
}

static inline void SetThreadNameWithHint(const char *name, int32_t)
{
    SetThreadName(name);
}

} // namespace tracy

#endif
