/* Tracy's macros for C++11, on top of tickscope.h. docs/from-tracy.md is the manual.
 * SPDX-License-Identifier: MIT
 *
 * Without TRACY_ENABLE they are empty. A `depth` asks for a stack, and is ignored. */
#ifndef TICKSCOPE_TRACY_HPP
#define TICKSCOPE_TRACY_HPP

#include "../client/TracyLock.hpp"
#include "../common/TracyColor.hpp"
#include "../common/TracySystem.hpp"

#ifdef TRACY_ENABLE

/* Programs count on Tracy's header for these. */
#include <assert.h>
#include <atomic>
#include <chrono>
#include <limits>
#include <mutex>
#include <stdlib.h>
#include <thread>

namespace tracy
{

enum class PlotFormatType : uint8_t {
    Number,
    Memory,
    Percentage,
    Watt
};

inline void StartupProfiler()
{
}

inline void ShutdownProfiler()
{
}

inline bool IsProfilerStarted()
{
    return true;
}

/* Takes the arguments of a macro that records nothing, so that they still count as used. */
template <typename... Arguments> TICKSCOPE_INLINE void tickscope_ignore(const Arguments &...)
{
}

} // namespace tracy

#define TICKSCOPE_TRACY_LOCKABLE(wrapper, type, variable, description)                             \
    tracy::wrapper<type> variable                                                                  \
    {                                                                                              \
        []() -> const tracy::SourceLocationData * {                                                \
            static constexpr tracy::SourceLocationData tickscope_site{nullptr, description,        \
                                                                      TracyFile, TracyLine, 0};    \
            return &tickscope_site;                                                                \
        }()                                                                                        \
    }
#define LockableBase(type) tracy::Lockable<type>
#define SharedLockableBase(type) tracy::SharedLockable<type>
#define ZoneIsActiveV(zone) (zone).IsActive()

#else

#define TICKSCOPE_TRACY_LOCKABLE(wrapper, type, variable, description) type variable
#define LockableBase(type) type
#define SharedLockableBase(type) type
#define ZoneIsActiveV(zone) false

#endif

/* clang-format off */
#define TICKSCOPE_TRACY_IGNORE(...) TICKSCOPE_TRACY_IF(tracy::tickscope_ignore(__VA_ARGS__))
#define SuppressVarShadowWarning(declaration)                                                      \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
    declaration; _Pragma("GCC diagnostic pop")

/* ---- Zones ---- */

#define ZoneNamedNCS(zone, name, color, depth, active) TICKSCOPE_TRACY_IF(                         \
    static constexpr tracy::SourceLocationData TICKSCOPE_TRACY_SITE(zone){      \
        name, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine),                          \
        static_cast<uint32_t>(color)};                                                             \
    tracy::ScopedZone zone(&TICKSCOPE_TRACY_SITE(zone), depth, active))
#define ZoneNamed(zone, active) ZoneNamedNCS(zone, nullptr, 0, 0, active)
#define ZoneNamedN(zone, name, active) ZoneNamedNCS(zone, name, 0, 0, active)
#define ZoneNamedC(zone, color, active) ZoneNamedNCS(zone, nullptr, color, 0, active)
#define ZoneNamedNC(zone, name, color, active) ZoneNamedNCS(zone, name, color, 0, active)
#define ZoneNamedS(zone, depth, active) ZoneNamedNCS(zone, nullptr, 0, depth, active)
#define ZoneNamedNS(zone, name, depth, active) ZoneNamedNCS(zone, name, 0, depth, active)
#define ZoneNamedCS(zone, color, depth, active) ZoneNamedNCS(zone, nullptr, color, depth, active)

#define ZoneScopedNCS(name, color, depth) TICKSCOPE_TRACY_IF(                                      \
    SuppressVarShadowWarning(ZoneNamedNCS(___tracy_scoped_zone, name, color, depth, true)))
#define ZoneScoped ZoneScopedNCS(nullptr, 0, 0)
#define ZoneScopedN(name) ZoneScopedNCS(name, 0, 0)
#define ZoneScopedC(color) ZoneScopedNCS(nullptr, color, 0)
#define ZoneScopedNC(name, color) ZoneScopedNCS(name, color, 0)
#define ZoneScopedS(depth) ZoneScopedNCS(nullptr, 0, depth)
#define ZoneScopedNS(name, depth) ZoneScopedNCS(name, 0, depth)
#define ZoneScopedCS(color, depth) ZoneScopedNCS(nullptr, color, depth)

#define TICKSCOPE_TRACY_TRANSIENT(zone, name, color, depth, active) TICKSCOPE_TRACY_IF(            \
    tracy::ScopedZone zone(0, nullptr, 0, nullptr, 0, name,                                        \
                           tickscope_may_record() ? strlen(name) : 0, color, depth, active))
#define ZoneTransient(zone, active) ZoneTransientNS(zone, TracyFunction, 0, active)
#define ZoneTransientS(zone, depth, active) ZoneTransientNS(zone, TracyFunction, depth, active)
#define ZoneTransientN(zone, name, active) ZoneTransientNS(zone, name, 0, active)
#define ZoneTransientNS(zone, name, depth, active) TICKSCOPE_TRACY_TRANSIENT(zone, name, 0U, depth, active)
#define ZoneTransientNC(zone, name, color, active) TICKSCOPE_TRACY_TRANSIENT(zone, name, color, 0, active)

#define ZoneTextV(zone, text, size) TICKSCOPE_TRACY_IF((zone).Text(text, size))
#define ZoneTextVF(zone, ...) TICKSCOPE_TRACY_IF((zone).TextFmt(__VA_ARGS__))
#define ZoneNameV(zone, text, size) TICKSCOPE_TRACY_IF((zone).Name(text, size))
#define ZoneNameVF(zone, ...) TICKSCOPE_TRACY_IF((zone).NameFmt(__VA_ARGS__))
#define ZoneColorV(zone, color) TICKSCOPE_TRACY_IF((zone).Color(color))
#define ZoneValueV(zone, value) TICKSCOPE_TRACY_IF((zone).Value(value))
#define ZoneText(text, size) ZoneTextV(___tracy_scoped_zone, text, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneName(text, size) ZoneNameV(___tracy_scoped_zone, text, size)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

/* ---- Frames, plots, messages and fibers ---- */

#define FrameMark FrameMarkNamed(nullptr)
#define FrameMarkNamed(name) TICKSCOPE_TRACY_IF(tickscope_frame(name))
#define FrameMarkStart(name) TICKSCOPE_TRACY_IF(tickscope_tracy_frame_start(name))
#define FrameMarkEnd(name) TICKSCOPE_TRACY_IF(tickscope_tracy_frame_end(name))

#define TracyPlot(name, value) TICKSCOPE_TRACY_IF(tickscope_tracy_plot(name, static_cast<double>(value)))

#define TracyMessageC(text, size, color) TICKSCOPE_TRACY_IF(tickscope_tracy_message(text, size, color))
#define TracyMessage(text, size) TracyMessageC(text, size, 0)
#define TracyMessageL(text) TracyMessageC(text, TICKSCOPE_TERMINATED, 0)
#define TracyMessageLC(text, color) TracyMessageC(text, TICKSCOPE_TERMINATED, color)
#define TracyMessageS(text, size, depth) TracyMessage(text, size)
#define TracyMessageLS(text, depth) TracyMessageL(text)
#define TracyMessageCS(text, size, color, depth) TracyMessageC(text, size, color)
#define TracyMessageLCS(text, color, depth) TracyMessageLC(text, color)
#define TracyAppInfo(text, size) TracyMessage(text, size)

#define TracyFiberEnter(fiber) TICKSCOPE_TRACY_IF(tickscope_tracy_fiber_enter(fiber))
#define TracyFiberEnterHint(fiber, group) TracyFiberEnter(fiber)
#define TracyFiberLeave TICKSCOPE_TRACY_IF(tickscope_fiber_leave())

#define TracyIsConnected (TICKSCOPE_TRACY_ASK(tickscope_tracy_is_connected()) != 0)
#define TracyIsStarted (TICKSCOPE_TRACY_ASK(1) != 0)

/* ---- Locks ---- */

#define TracyLockable(type, variable) TICKSCOPE_TRACY_LOCKABLE(Lockable, type, variable, #variable)
#define TracyLockableN(type, variable, name) TICKSCOPE_TRACY_LOCKABLE(Lockable, type, variable, name)
#define TracySharedLockable(type, variable) TICKSCOPE_TRACY_LOCKABLE(SharedLockable, type, variable, #variable)
#define TracySharedLockableN(type, variable, name) TICKSCOPE_TRACY_LOCKABLE(SharedLockable, type, variable, name)
#define LockableName(variable, name, size) TICKSCOPE_TRACY_IF((variable).CustomName(name, size))

/* ---- Memory ---- */

#define TracyAllocN(block, size, pool)                                                             \
    TICKSCOPE_TRACY_IF(tickscope_tracy_allocated(tickscope_tracy_block(block), size, pool))
#define TracyFreeN(block, pool) TICKSCOPE_TRACY_IF(tickscope_tracy_freed(tickscope_tracy_block(block), pool))
#define TracyAlloc(block, size) TracyAllocN(block, size, nullptr)
#define TracyFree(block) TracyFreeN(block, nullptr)
#define TracyAllocS(block, size, depth) TracyAlloc(block, size)
#define TracyFreeS(block, depth) TracyFree(block)
#define TracyAllocNS(block, size, depth, pool) TracyAllocN(block, size, pool)
#define TracyFreeNS(block, depth, pool) TracyFreeN(block, pool)
#define TracySecureAlloc TracyAlloc
#define TracySecureFree TracyFree
#define TracySecureAllocN TracyAllocN
#define TracySecureFreeN TracyFreeN
#define TracySecureAllocS TracyAllocS
#define TracySecureFreeS TracyFreeS
#define TracySecureAllocNS TracyAllocNS
#define TracySecureFreeNS TracyFreeNS

/* ---- These record nothing ---- */

#define TracyNoop TICKSCOPE_TRACY_IGNORE()
#define FrameImage(image, width, height, offset, flip) TICKSCOPE_TRACY_IGNORE(image, width, height, offset, flip)
#define TracyPlotConfig(name, format, step, fill, color) TICKSCOPE_TRACY_IGNORE(name, format, step, fill, color)
#define LockMark(variable) static_cast<void>(variable)
#define TracyMemoryDiscard(pool) TICKSCOPE_TRACY_IGNORE(pool)
#define TracyMemoryDiscardS(pool, depth) TICKSCOPE_TRACY_IGNORE(pool, depth)
#define TracySecureMemoryDiscard TracyMemoryDiscard
#define TracySecureMemoryDiscardS TracyMemoryDiscardS
#define TracyParameterRegister(callback, data) TICKSCOPE_TRACY_IGNORE(callback, data)
#define TracyParameterSetup(index, name, is_flag, value) TICKSCOPE_TRACY_IGNORE(index, name, is_flag, value)
#define TracySourceCallbackRegister(callback, data) TICKSCOPE_TRACY_IGNORE(callback, data)
#define TracySetProgramName(name) TICKSCOPE_TRACY_IF(tracy::tickscope_ignore(name);)
/* clang-format on */

#endif
