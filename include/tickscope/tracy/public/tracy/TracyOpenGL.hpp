/* Tracy's macros for OpenGL. They record nothing: "tickscope record --gpu" times a title's GPU work
 * without them. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_OPENGL_HPP
#define TICKSCOPE_TRACY_OPENGL_HPP

#include "Tracy.hpp"

#define TracyGpuContext
#define TracyGpuCollect
#define TracyGpuContextName(...)
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuZoneTransientS(...)

#endif
