/* The part of pix3.h that takes formats and arguments in C++. Include pix3.h, not this.
 * SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_PIX3_CXX_H
#define TICKSCOPE_PIX3_CXX_H

/* Keeps apart the definitions in files that are compiled with and without USE_PIX. */
#ifdef USE_PIX
#define PIX_DETAIL_NAMESPACE pix_on
#elif defined(USE_PIX_RETAIL)
#define PIX_DETAIL_NAMESPACE pix_retail
#else
#define PIX_DETAIL_NAMESPACE pix_off
#endif

/* What VkCommandBuffer and VkQueue point to. */
struct VkCommandBuffer_T;
struct VkQueue_T;

extern "C++" {
inline namespace PIX_DETAIL_NAMESPACE
{
namespace pix_detail
{

/* Argument<T> has the type code of an argument, and makes its value. */
template <typename T, bool is_enum = __is_enum(T)> struct Argument {
    static_assert(!__is_class(T) && !__is_union(T),
                  "an event's argument is a number, a pointer or a C string; try c_str()");
    static constexpr bool is_signed = static_cast<T>(-1) < static_cast<T>(1);
    static constexpr uint64_t
        type = sizeof(T) > 4
                   ? (is_signed ? TICKSCOPE_TYPE_INT64 : TICKSCOPE_TYPE_UINT64)
                   : (is_signed || sizeof(T) < 4 ? TICKSCOPE_TYPE_INT32 : TICKSCOPE_TYPE_UINT32);
    static TICKSCOPE_INLINE uint64_t value(T number)
    {
        return static_cast<uint64_t>(number);
    }
};

template <typename T> struct Argument<T, true> {
    typedef __underlying_type(T) Number;
    static constexpr uint64_t type = Argument<Number>::type;
    static TICKSCOPE_INLINE uint64_t value(T number)
    {
        return Argument<Number>::value(static_cast<Number>(number));
    }
};

template <typename T> struct Real {
    static constexpr uint64_t type = TICKSCOPE_TYPE_DOUBLE;
    static TICKSCOPE_INLINE uint64_t value(T number)
    {
        double rounded = static_cast<double>(number);
        uint64_t bits;
        __builtin_memcpy(&bits, &rounded, sizeof bits);
        return bits;
    }
};
template <> struct Argument<float> : Real<float> {
};
template <> struct Argument<double> : Real<double> {
};
template <> struct Argument<long double> : Real<long double> {
};

template <typename T> struct Pointee {
    static constexpr uint64_t type = TICKSCOPE_TYPE_POINTER;
};
template <typename T> struct Pointee<const T> : Pointee<T> {
};
#define PIX_DETAIL_CHARACTER(T)                                                                    \
    template <> struct Pointee<T> {                                                                \
        static constexpr uint64_t type = TICKSCOPE_TYPE_UTF8 + PIX_DETAIL_ENCODING(sizeof(T));     \
    }
PIX_DETAIL_CHARACTER(char);
PIX_DETAIL_CHARACTER(signed char);
PIX_DETAIL_CHARACTER(unsigned char);
PIX_DETAIL_CHARACTER(wchar_t);
PIX_DETAIL_CHARACTER(char16_t);
PIX_DETAIL_CHARACTER(char32_t);
#ifdef __cpp_char8_t
PIX_DETAIL_CHARACTER(char8_t);
#endif
#undef PIX_DETAIL_CHARACTER

template <typename T> struct Argument<T *, false> : Pointee<T> {
    static TICKSCOPE_INLINE uint64_t value(T *pointer)
    {
        return reinterpret_cast<uintptr_t>(pointer);
    }
};
template <> struct Argument<decltype(nullptr)> : Argument<void *> {
};

template <typename... Arguments> struct Types {
    static constexpr uint64_t bits = 0;
};
template <typename First, typename... Rest> struct Types<First, Rest...> {
    static_assert(sizeof...(Rest) < TICKSCOPE_ARGUMENT_LIMIT, "an event has 16 arguments at most");
    static constexpr uint64_t bits = Argument<First>::type | Types<Rest...>::bits << 4;
};

/* A temporary that lasts until the call that it is made for returns. */
template <size_t count> struct Values {
    uint64_t array[count];
    TICKSCOPE_INLINE const uint64_t *data() const
    {
        return array;
    }
};
template <> struct Values<0> {
    TICKSCOPE_INLINE const uint64_t *data() const
    {
        return nullptr;
    }
};

struct Context {
    void *handle;
    uint32_t flags;

    TICKSCOPE_INLINE Context(VkCommandBuffer_T *buffer) : handle(buffer), flags(0)
    {
    }
    TICKSCOPE_INLINE Context(VkQueue_T *queue) : handle(queue), flags(TICKSCOPE_ON_QUEUE)
    {
    }
    /* Any other context, such as Direct3D's, gives an event on the CPU alone. */
    template <typename Other> TICKSCOPE_INLINE Context(const Other *) : handle(nullptr), flags(0)
    {
    }
    TICKSCOPE_INLINE Context(decltype(nullptr)) : handle(nullptr), flags(0)
    {
    }
};

/* Has `Type` only for a class, which as a format is converted by text_of. */
template <typename T, bool is_class = __is_class(T)> struct IfClass {
};
template <typename T> struct IfClass<T, true> {
    typedef void Type;
};
template <typename T> struct IfClass<T &, false> : IfClass<T> {
};

TICKSCOPE_INLINE const char *text_of(const char *text)
{
    return text;
}
TICKSCOPE_INLINE const wchar_t *text_of(const wchar_t *text)
{
    return text;
}

} // namespace pix_detail

#define PIX_DETAIL_FOR_CLASS                                                                       \
    template <typename Name, typename... Arguments,                                                \
              typename = typename pix_detail::IfClass<Name>::Type>

#define PIX_DETAIL_FORMAT(extra_flags)                                                             \
    &tickscope_this_module, PIX_DETAIL_ENCODING(sizeof(Character)) | (extra_flags),                \
        static_cast<uint32_t>(color), format, pix_detail::Types<Arguments...>::bits,               \
        pix_detail::Values<sizeof...(Arguments)>{                                                  \
            pix_detail::Argument<Arguments>::value(arguments)...}                                  \
            .data()

/* Defines name(color, format, ...) and name(context, color, format, ...). */
#define PIX_DETAIL_DEFINE(name, on_cpu, on_gpu, retail)                                            \
    template <typename Character, typename... Arguments>                                           \
    TICKSCOPE_INLINE void name(uint64_t color, const Character *format, Arguments... arguments)    \
    {                                                                                              \
        PIX_DETAIL_REPORT_AS(retail, on_cpu(PIX_DETAIL_FORMAT(retail)));                           \
    }                                                                                              \
    template <typename Character, typename... Arguments>                                           \
    TICKSCOPE_INLINE void name(pix_detail::Context context, uint64_t color,                        \
                               const Character *format, Arguments... arguments)                    \
    {                                                                                              \
        if (context.handle)                                                                        \
            PIX_DETAIL_CALL_AS(                                                                    \
                retail, on_gpu(context.handle, PIX_DETAIL_FORMAT(context.flags | (retail))));      \
        else                                                                                       \
            name(color, format, arguments...);                                                     \
    }                                                                                              \
    PIX_DETAIL_FOR_CLASS TICKSCOPE_INLINE void name(uint64_t color, Name &&format,                 \
                                                    Arguments... arguments)                        \
    {                                                                                              \
        name(color, pix_detail::text_of(format), arguments...);                                    \
    }                                                                                              \
    PIX_DETAIL_FOR_CLASS TICKSCOPE_INLINE void name(pix_detail::Context context, uint64_t color,   \
                                                    Name &&format, Arguments... arguments)         \
    {                                                                                              \
        name(context, color, pix_detail::text_of(format), arguments...);                           \
    }

PIX_DETAIL_DEFINE(PIXBeginEvent, tickscope_begin_format, tickscope_gpu_begin, 0U)
PIX_DETAIL_DEFINE(PIXSetMarker, tickscope_marker_format, tickscope_gpu_marker, 0U)
PIX_DETAIL_DEFINE(PIXBeginRetailEvent, tickscope_begin_format, tickscope_gpu_begin,
                  TICKSCOPE_RETAIL)
PIX_DETAIL_DEFINE(PIXSetRetailMarker, tickscope_marker_format, tickscope_gpu_marker,
                  TICKSCOPE_RETAIL)
#undef PIX_DETAIL_DEFINE

TICKSCOPE_INLINE void PIXEndEvent(pix_detail::Context context)
{
    if (context.handle)
        PIX_DETAIL_CALL(tickscope_gpu_end(context.handle, context.flags));
    else
        PIX_DETAIL_REPORT(tickscope_end());
}

TICKSCOPE_INLINE void PIXEndRetailEvent(pix_detail::Context context)
{
    if (context.handle)
        PIX_DETAIL_CALL_AS(1, tickscope_gpu_end(context.handle, context.flags | TICKSCOPE_RETAIL));
    else
        PIX_DETAIL_REPORT_AS(1, tickscope_end());
}

namespace pix_detail
{

template <uint32_t retail> class Scope
{
  public:
    template <typename Character, typename... Arguments>
    TICKSCOPE_INLINE Scope(uint64_t color, const Character *format, Arguments... arguments)
        : scope_(PIX_DETAIL_SCOPE_AS(retail, tickscope_scope_begin(PIX_DETAIL_FORMAT(retail))))
    {
        if (__builtin_expect(scope_ != 0, 0))
            context_ = Context(static_cast<VkCommandBuffer_T *>(nullptr));
    }

    template <typename Character, typename... Arguments>
    TICKSCOPE_INLINE Scope(Context context, uint64_t color, const Character *format,
                           Arguments... arguments)
        : scope_(PIX_DETAIL_SCOPE_AS(retail, tickscope_scope_begin(PIX_DETAIL_FORMAT(retail))) |
                 (context.handle ? on_gpu : 0)),
          context_(context)
    {
        context_.flags |= retail | TICKSCOPE_GPU_ONLY;
        if (context.handle)
            PIX_DETAIL_CALL_AS(
                retail, tickscope_gpu_begin(context_.handle, PIX_DETAIL_FORMAT(context_.flags)));
    }

    PIX_DETAIL_FOR_CLASS TICKSCOPE_INLINE Scope(uint64_t color, Name &&format,
                                                Arguments... arguments)
        : Scope(color, text_of(format), arguments...)
    {
    }

    PIX_DETAIL_FOR_CLASS TICKSCOPE_INLINE Scope(Context context, uint64_t color, Name &&format,
                                                Arguments... arguments)
        : Scope(context, color, text_of(format), arguments...)
    {
    }

    TICKSCOPE_INLINE ~Scope()
    {
        if (__builtin_expect(scope_ == 0, 1))
            return;
        if (scope_ & on_gpu) {
            PIX_DETAIL_CALL_AS(retail, tickscope_gpu_end(context_.handle, context_.flags));
            scope_ ^= on_gpu;
        }
        PIX_DETAIL_CALL_AS(retail, tickscope_scope_end(&scope_));
    }

    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    static constexpr uint64_t on_gpu = 1; /* in scope_; a scope itself is even */
    uint64_t scope_;
    union {
        Context context_; /* left unset while nothing records, which saves two stores */
    };
};

#undef PIX_DETAIL_FORMAT
#undef PIX_DETAIL_FOR_CLASS

} // namespace pix_detail

/* For an engine's own wrapper. The parameter is the type of the context, or void. */
template <typename> using PIXScopedEventObject = pix_detail::Scope<0>;
template <typename> using PIXScopedRetailEventObject = pix_detail::Scope<TICKSCOPE_RETAIL>;

} // namespace PIX_DETAIL_NAMESPACE
}

#define PIXScopedEvent(...)                                                                        \
    ::pix_detail::Scope<0> PIX_DETAIL_JOIN(pix_scope_, __COUNTER__)(__VA_ARGS__)
#define PIXScopedRetailEvent(...)                                                                  \
    ::pix_detail::Scope<TICKSCOPE_RETAIL> PIX_DETAIL_JOIN(pix_scope_, __COUNTER__)(__VA_ARGS__)

#endif
