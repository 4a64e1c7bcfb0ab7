/* Tracy's macros for Vulkan. They record nothing: "tickscope record --gpu" times a title's GPU work
 * without them. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_VULKAN_HPP
#define TICKSCOPE_TRACY_VULKAN_HPP

#include "Tracy.hpp"

namespace tracy
{
class VkCtx
{
};
class VkCtxScope
{
};
} // namespace tracy

using TracyVkCtx = tracy::VkCtx *;

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkContextName(...)
#define TracyVkDestroy(...)
#define TracyVkCollect(...)
#define TracyVkCollectHost(...)
#define TracyVkZone(...)
#define TracyVkZoneC(...)
#define TracyVkZoneS(...)
#define TracyVkZoneCS(...)
#define TracyVkNamedZone(...)
#define TracyVkNamedZoneC(...)
#define TracyVkNamedZoneS(...)
#define TracyVkNamedZoneCS(...)
#define TracyVkZoneTransient(...)
#define TracyVkZoneTransientS(...)

#endif
