/* What a stack's frames tell by their names: whose code each is, and what kind of work it does. */
#pragma once

#include "analysis/query/filter.h"

/* In the order in which a reader prefers to see them. */
typedef enum CodeRank {
    CODE_UNNAMED,
    CODE_RUNTIME, /* the C and C++ libraries, and what else wait_function passes over */
    CODE_LIBRARY, /* installed with the system */
    CODE_TITLE,
    CODE_SCRIPT
} CodeRank;

typedef enum CodeSigns {
    SIGN_SHADER_COMPILE = 1,
    SIGN_GARBAGE_COLLECTION = 2,
    SIGN_GRAPHICS_DRIVER = 4,
    SIGN_COMPILER = 8 /* of any code; under a graphics driver, of shaders */
} CodeSigns;

typedef struct CodeTraits {
    CodeRank rank;
    CodeSigns signs;
} CodeTraits;

CodeTraits code_traits_of(Capture *capture, const StackEntry *entry);

/* Whether a stack ends in sched_yield. */
bool stack_yields(Capture *capture, int64_t stack_id);

/* "a shader compile" or "garbage collection", from the signs of a stack's frames; or NULL. */
const char *code_signs_words(CodeSigns signs);

/* What the kernel was doing in a stack, innermost first: "page faults", "the system call mmap"...
 * NULL if the stack is not in the kernel. The text lasts as long as the filter. */
const char *kernel_work_words(const Filter *filter, const GArray *entries);
