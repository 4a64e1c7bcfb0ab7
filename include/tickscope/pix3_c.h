/* The part of pix3.h that takes formats and arguments in C. Include pix3.h, not this.
 * SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_PIX3_C_H
#define TICKSCOPE_PIX3_C_H

/* Each takes (color, format, ...). */
#define PIXBeginEvent(...) PIX_DETAIL_EMIT(pix_detail_begin, 0U, __VA_ARGS__)
#define PIXSetMarker(...) PIX_DETAIL_EMIT(pix_detail_marker, 0U, __VA_ARGS__)
#define PIXScopedEvent(...) PIX_DETAIL_SCOPED(0U, __VA_ARGS__)
#define PIXBeginRetailEvent(...) PIX_DETAIL_EMIT(pix_detail_begin, TICKSCOPE_RETAIL, __VA_ARGS__)
#define PIXSetRetailMarker(...) PIX_DETAIL_EMIT(pix_detail_marker, TICKSCOPE_RETAIL, __VA_ARGS__)
#define PIXScopedRetailEvent(...) PIX_DETAIL_SCOPED(TICKSCOPE_RETAIL, __VA_ARGS__)

#define PIX_DETAIL_SCOPED(...)                                                                     \
    __attribute__((__cleanup__(pix_detail_end_scope), __unused__)) uint64_t PIX_DETAIL_JOIN(       \
        pix_scope_, __COUNTER__) = PIX_DETAIL_EMIT(pix_detail_begin_scope, __VA_ARGS__)

TICKSCOPE_INLINE void pix_detail_begin(uint64_t color, uint32_t flags, const void *format,
                                       uint64_t types, const uint64_t *values)
{
    PIX_DETAIL_REPORT_AS(flags & TICKSCOPE_RETAIL,
                         tickscope_begin_format(&tickscope_this_module, flags, (uint32_t)color,
                                                format, types, values));
}

TICKSCOPE_INLINE void pix_detail_marker(uint64_t color, uint32_t flags, const void *format,
                                        uint64_t types, const uint64_t *values)
{
    PIX_DETAIL_REPORT_AS(flags & TICKSCOPE_RETAIL,
                         tickscope_marker_format(&tickscope_this_module, flags, (uint32_t)color,
                                                 format, types, values));
}

TICKSCOPE_INLINE uint64_t pix_detail_begin_scope(uint64_t color, uint32_t flags, const void *format,
                                                 uint64_t types, const uint64_t *values)
{
    return PIX_DETAIL_SCOPE_AS(flags & TICKSCOPE_RETAIL,
                               tickscope_scope_begin(&tickscope_this_module, flags, (uint32_t)color,
                                                     format, types, values));
}

TICKSCOPE_INLINE void pix_detail_end_scope(const uint64_t *scope)
{
    if (__builtin_expect(*scope != 0, 0))
        PIX_DETAIL_CALL_AS(1, tickscope_scope_end(scope));
}

TICKSCOPE_INLINE uint64_t pix_detail_signed(int64_t value)
{
    return (uint64_t)value;
}

TICKSCOPE_INLINE uint64_t pix_detail_unsigned(uint64_t value)
{
    return value;
}

TICKSCOPE_INLINE uint64_t pix_detail_real(long double value)
{
    double rounded = (double)value;
    uint64_t bits;
    __builtin_memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

TICKSCOPE_INLINE uint64_t pix_detail_pointer(const volatile void *value)
{
    return (uintptr_t)value;
}

/* The conditional promotes small integers and bit-fields, and turns an array into a pointer. */
#define PIX_DETAIL_PROMOTED(a) (1 ? (a) : 0)
#define PIX_DETAIL_IS_POINTER(a) (__builtin_classify_type(PIX_DETAIL_PROMOTED(a)) == 5)
#define PIX_DETAIL_IS_REAL(a) (__builtin_classify_type(PIX_DETAIL_PROMOTED(a)) == 8)

/* clang-format off */
#define PIX_DETAIL_TYPE(a) _Generic(PIX_DETAIL_PROMOTED(a),                                        \
    int: TICKSCOPE_TYPE_INT32,                                                                     \
    unsigned: TICKSCOPE_TYPE_UINT32,                                                               \
    unsigned long: TICKSCOPE_TYPE_UINT64,                                                          \
    unsigned long long: TICKSCOPE_TYPE_UINT64,                                                     \
    char *: TICKSCOPE_TYPE_UTF8,                                                                   \
    const char *: TICKSCOPE_TYPE_UTF8,                                                             \
    signed char *: TICKSCOPE_TYPE_UTF8,                                                            \
    const signed char *: TICKSCOPE_TYPE_UTF8,                                                      \
    unsigned char *: TICKSCOPE_TYPE_UTF8,                                                          \
    const unsigned char *: TICKSCOPE_TYPE_UTF8,                                                    \
    wchar_t *: TICKSCOPE_TYPE_UTF8 + PIX_DETAIL_ENCODING(sizeof(wchar_t)),                         \
    const wchar_t *: TICKSCOPE_TYPE_UTF8 + PIX_DETAIL_ENCODING(sizeof(wchar_t)),                   \
    default: PIX_DETAIL_IS_POINTER(a) ? TICKSCOPE_TYPE_POINTER                                     \
           : PIX_DETAIL_IS_REAL(a) ? TICKSCOPE_TYPE_DOUBLE : TICKSCOPE_TYPE_INT64)

#define PIX_DETAIL_CONVERTER(a) _Generic(PIX_DETAIL_PROMOTED(a),                                   \
    unsigned long: pix_detail_unsigned,                                                            \
    unsigned long long: pix_detail_unsigned,                                                       \
    default: __builtin_choose_expr(PIX_DETAIL_IS_POINTER(a), pix_detail_pointer,                   \
             __builtin_choose_expr(PIX_DETAIL_IS_REAL(a), pix_detail_real, pix_detail_signed)))

/* These make "(t0 | (t1 | (0) << 4) << 4)" and "v0, v1," of a list of arguments. */
#define PIX_DETAIL_TYPES(a, rest) ((uint64_t)PIX_DETAIL_TYPE(a) | (rest) << 4)
#define PIX_DETAIL_VALUES(a, rest) PIX_DETAIL_CONVERTER(a)(a), rest

#define PIX_DETAIL_FOLD_0(f, ...) (uint64_t)0
#define PIX_DETAIL_FOLD_1(f, a, ...) f(a, PIX_DETAIL_FOLD_0(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_2(f, a, ...) f(a, PIX_DETAIL_FOLD_1(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_3(f, a, ...) f(a, PIX_DETAIL_FOLD_2(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_4(f, a, ...) f(a, PIX_DETAIL_FOLD_3(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_5(f, a, ...) f(a, PIX_DETAIL_FOLD_4(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_6(f, a, ...) f(a, PIX_DETAIL_FOLD_5(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_7(f, a, ...) f(a, PIX_DETAIL_FOLD_6(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_8(f, a, ...) f(a, PIX_DETAIL_FOLD_7(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_9(f, a, ...) f(a, PIX_DETAIL_FOLD_8(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_10(f, a, ...) f(a, PIX_DETAIL_FOLD_9(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_11(f, a, ...) f(a, PIX_DETAIL_FOLD_10(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_12(f, a, ...) f(a, PIX_DETAIL_FOLD_11(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_13(f, a, ...) f(a, PIX_DETAIL_FOLD_12(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_14(f, a, ...) f(a, PIX_DETAIL_FOLD_13(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_15(f, a, ...) f(a, PIX_DETAIL_FOLD_14(f, __VA_ARGS__))
#define PIX_DETAIL_FOLD_16(f, a, ...) f(a, PIX_DETAIL_FOLD_15(f, __VA_ARGS__))

#define PIX_DETAIL_PICK(format, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define PIX_DETAIL_COUNT(...)                                                                      \
    PIX_DETAIL_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
/* clang-format on */

/* The closing ~ keeps each list of variable arguments from being empty, which C99 forbids. */
#define PIX_DETAIL_EMIT(function, retail, color, ...)                                              \
    PIX_DETAIL_EMIT_WITH(function, retail, color,                                                  \
                         PIX_DETAIL_JOIN(PIX_DETAIL_FOLD_, PIX_DETAIL_COUNT(__VA_ARGS__)),         \
                         __VA_ARGS__, ~)
#define PIX_DETAIL_EMIT_WITH(function, retail, color, fold, format, ...)                           \
    (__extension__ function(color, PIX_DETAIL_ENCODING(sizeof *(format)) | (retail), format,       \
                            fold(PIX_DETAIL_TYPES, __VA_ARGS__),                                   \
                            (const uint64_t[]){fold(PIX_DETAIL_VALUES, __VA_ARGS__)}))

#endif
