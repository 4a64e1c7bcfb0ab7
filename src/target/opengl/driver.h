/* The part of OpenGL that the timer uses, and what a context supports of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    GL_RENDERER = 0x1f01,
    GL_VERSION = 0x1f02,
    GL_EXTENSIONS = 0x1f03,
    GL_NUM_EXTENSIONS = 0x821d,
    GL_DEBUG_SOURCE_THIRD_PARTY = 0x8249,
    GL_DEBUG_SOURCE_APPLICATION = 0x824a,
    GL_MAX_DEBUG_GROUP_STACK_DEPTH = 0x826c,
    GL_QUERY_COUNTER_BITS = 0x8864,
    GL_QUERY_RESULT = 0x8866,
    GL_QUERY_RESULT_AVAILABLE = 0x8867,
    GL_TIMESTAMP = 0x8e28,
    GL_MAX_DEBUG_MESSAGE_LENGTH = 0x9143,
    GL_QUERY_BUFFER = 0x9192,
    GL_QUERY_BUFFER_BINDING = 0x9193
};

/* Finds one of a vendor's own functions. */
typedef void *LookUp(const char *name);

typedef struct Driver {
    const char *renderer;
    bool is_es;
    bool has_query_buffer;
    /* llvmpipe runs all commands since the last flush tile by tile, so two timestamps without a
     * flush between them would time only the last tile. */
    bool needs_flush;
    int32_t timestamp_bits; /* 0 if the context has no timestamps */
    int32_t group_limit;    /* of groups that can be open at once; 0 without KHR_debug */
    int32_t message_limit_bytes;

    void (*GetIntegerv)(uint32_t name, int32_t *value);
    void (*GetInteger64v)(uint32_t name, int64_t *value); /* NULL if the clock cannot be read */
    void (*GenQueries)(int32_t count, uint32_t *queries);
    void (*DeleteQueries)(int32_t count, const uint32_t *queries);
    void (*QueryCounter)(uint32_t query, uint32_t target);
    void (*GetQueryObjectuiv)(uint32_t query, uint32_t name, uint32_t *value);
    void (*GetQueryObjectui64v)(uint32_t query, uint32_t name, uint64_t *value);
    void (*Flush)(void);
    void (*BindBuffer)(uint32_t target, uint32_t buffer);
    uint8_t (*IsBuffer)(uint32_t buffer);
} Driver;

/* Asks the current context, and only in ways that raise no error in it. */
Driver driver_describe(LookUp *look_up);
