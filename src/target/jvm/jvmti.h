/* The part of the JVM Tool Interface that the agent uses, so that a build needs no JDK. The
 * specification fixes each function's position, counted from 1, and each event's number. */
#pragma once

#include <stdint.h>

#define JVMTI_VERSION 0x30010000
#define JVMTI_CAN_GET_SOURCE_FILE_NAME (1 << 11)
#define JVMTI_CAN_GET_LINE_NUMBERS (1 << 12)
#define JVMTI_CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS (1 << 27)

enum {
    JVMTI_EVENT_VM_INIT = 50, /* the first */
    JVMTI_EVENT_COMPILED_METHOD_LOAD = 68,
    JVMTI_EVENT_DYNAMIC_CODE_GENERATED = 70
};

typedef void AnyFunction(void);

/* A JavaVM and a jvmtiEnv both point at a table of functions. */
typedef AnyFunction *const *Interface;

typedef struct LineNumber {
    int64_t start_location;
    int32_t line;
} LineNumber;

/* HotSpot's compile_info: a list of records, of which one says what was inlined where. */
#define COMPILE_INFO_INLINING 2

typedef struct PcStack {
    uint64_t end_address; /* of the code that it describes */
    int32_t depth;
    void **methods; /* innermost first */
    int32_t *locations;
} PcStack;

typedef struct CompileInfo {
    int32_t kind, major_version, minor_version;
    const struct CompileInfo *next;
    int32_t stack_count;
    const PcStack *stacks;
} CompileInfo;

/* Each returns 0 on success. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(position, types, interface, ...)                                                      \
    ((int(*) types)(*(interface))[(position)-1])(interface, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
#define GET_ENV(...) CALL(7, (Interface *, Interface **, int32_t), __VA_ARGS__)
#define SET_EVENT_NOTIFICATION_MODE(...) CALL(2, (Interface *, int, int, void *, ...), __VA_ARGS__)
#define DEALLOCATE(...) CALL(47, (Interface *, void *), __VA_ARGS__)
#define GET_CLASS_SIGNATURE(...) CALL(48, (Interface *, void *, char **, char **), __VA_ARGS__)
#define GET_SOURCE_FILE_NAME(...) CALL(50, (Interface *, void *, char **), __VA_ARGS__)
#define GET_METHOD_NAME(...) CALL(64, (Interface *, void *, char **, char **, char **), __VA_ARGS__)
#define GET_METHOD_DECLARING_CLASS(...) CALL(65, (Interface *, void *, void **), __VA_ARGS__)
#define GET_LINE_NUMBER_TABLE(...)                                                                 \
    CALL(70, (Interface *, void *, int32_t *, LineNumber **), __VA_ARGS__)
#define SET_EVENT_CALLBACKS(...) CALL(122, (Interface *, AnyFunction **, int32_t), __VA_ARGS__)
#define GENERATE_EVENTS(...) CALL(123, (Interface *, int), __VA_ARGS__)
#define ADD_CAPABILITIES(...) CALL(142, (Interface *, const uint64_t *), __VA_ARGS__)
