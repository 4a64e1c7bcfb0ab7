/* The classes behind Tracy's zones, which engines also use by name. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_SCOPED_HPP
#define TICKSCOPE_TRACY_SCOPED_HPP

#include "../common/TickscopeTracy.h"

#ifdef TRACY_ENABLE

#include <stdarg.h>
#include <stdio.h>

namespace tracy
{

struct SourceLocationData {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

/* Each int32_t is the depth of a stack to take, which is ignored. */
class ScopedZone
{
  public:
    TICKSCOPE_INLINE ScopedZone(const SourceLocationData *site, int32_t, bool is_active)
        : scope_(is_active && tickscope_may_record()
                     ? tickscope_tracy_begin(&tickscope_this_module,
                                             site->name ? site->name : site->function, site->color)
                     : 0)
    {
    }
    TICKSCOPE_INLINE ScopedZone(const SourceLocationData *site, int32_t = 0)
        : ScopedZone(site, 0, true)
    {
    }
    TICKSCOPE_INLINE ScopedZone(const SourceLocationData *site, bool is_active)
        : ScopedZone(site, 0, is_active)
    {
    }

    /* The first three are the line, the file and the size of that. */
    TICKSCOPE_INLINE ScopedZone(uint32_t, const char *, size_t, const char *function,
                                size_t function_bytes, const char *name, size_t name_bytes,
                                uint32_t color, int32_t, bool is_active = true)
        : scope_(
              is_active && tickscope_may_record()
                  ? begin_sized(name ? name : function, name ? name_bytes : function_bytes, color)
                  : 0)
    {
    }
    TICKSCOPE_INLINE ScopedZone(uint32_t, const char *, size_t, const char *function,
                                size_t function_bytes, const char *name, size_t name_bytes,
                                int32_t = 0, bool is_active = true)
        : ScopedZone(0, nullptr, 0, function, function_bytes, name, name_bytes, 0U, 0, is_active)
    {
    }
    TICKSCOPE_INLINE ScopedZone(uint32_t, const char *, size_t, const char *function,
                                size_t function_bytes, const char *name, size_t name_bytes,
                                bool is_active)
        : ScopedZone(0, nullptr, 0, function, function_bytes, name, name_bytes, 0U, 0, is_active)
    {
    }

    TICKSCOPE_INLINE ~ScopedZone()
    {
        if (IsActive())
            tickscope_scope_end(&scope_);
    }

    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;

    TICKSCOPE_INLINE bool IsActive() const
    {
        return __builtin_expect(scope_ != 0, 0);
    }

    TICKSCOPE_INLINE void Text(const char *text, size_t size_bytes)
    {
        if (IsActive())
            tickscope_scope_text(scope_, "text", text, size_bytes);
    }

    TICKSCOPE_INLINE void Name(const char *name, size_t size_bytes)
    {
        if (IsActive())
            tickscope_scope_name(scope_, name, size_bytes);
    }

    TICKSCOPE_INLINE void Color(uint32_t color)
    {
        if (IsActive())
            tickscope_scope_color(scope_, tickscope_tracy_color(color));
    }

    TICKSCOPE_INLINE void Value(uint64_t value)
    {
        if (IsActive())
            tickscope_scope_number(scope_, "value", TICKSCOPE_TYPE_UINT64, value);
    }

    __attribute__((__format__(__printf__, 2, 3))) void TextFmt(const char *format, ...)
    {
        va_list arguments;
        va_start(arguments, format);
        if (IsActive())
            print(false, format, arguments);
        va_end(arguments);
    }

    __attribute__((__format__(__printf__, 2, 3))) void NameFmt(const char *format, ...)
    {
        va_list arguments;
        va_start(arguments, format);
        if (IsActive())
            print(true, format, arguments);
        va_end(arguments);
    }

  private:
    /* The two functions with such a buffer are not inlined, since a fiber's stack is small. */
    static constexpr size_t text_room_bytes = 2049;

    __attribute__((__noinline__)) static uint64_t begin_sized(const char *name, size_t size_bytes,
                                                              uint32_t color)
    {
        char whole[text_room_bytes];
        tickscope_tracy_copy(whole, sizeof whole, name, size_bytes);
        return tickscope_tracy_begin(&tickscope_this_module, whole, color);
    }

    __attribute__((__noinline__, __format__(__printf__, 3, 0))) void
    print(bool is_name, const char *format, va_list arguments)
    {
        char text[text_room_bytes];
        if (vsnprintf(text, sizeof text, format, arguments) < 0)
            return;
        if (is_name)
            Name(text, TICKSCOPE_TERMINATED);
        else
            Text(text, TICKSCOPE_TERMINATED);
    }

    uint64_t scope_;
};

} // namespace tracy

#endif
#endif
