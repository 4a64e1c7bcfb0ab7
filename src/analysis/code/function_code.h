/* What the views of source and disassembly share: the function that they are asked about, where it
 * lies in a chain of inlined calls, and its source file. */
#pragma once

#include "analysis/calls/function_choice.h"
#include "analysis/stacks/sources.h"

#define CODE_PARAMETERS FUNCTION_PARAMETERS, EVENT_SCOPE_PARAMETERS

/* Of a line or an instruction. */
typedef struct CodeSamples {
    int64_t exclusive;
    int64_t inclusive;
    int64_t latest_stack_id; /* so that recursion counts once */
} CodeSamples;

void code_samples_add(CodeSamples *samples, const WeightedStack *stack, bool is_innermost);

/* An array of WeightedStack: the samples of the range, and of the events that CODE_PARAMETERS name.
 * NULL on failure. */
GArray *code_sampled_stacks(const Filter *filter, GError **error);

/* The function that CODE_PARAMETERS name; of several, the only one in `stacks`. With no name, it is
 * that with the most samples outside the kernel; or else a row whose id is 0. NULL on failure. */
const FunctionRow *code_choose_function(const Filter *filter, const GArray *stacks, GError **error);

/* Of `innermost` and the locations where it was inlined, the outermost in the function; or NULL. */
const LocationRow *code_own_location(Capture *capture, const LocationRow *innermost,
                                     int64_t function_id);

/* The location where `location` was inlined; or NULL. */
const LocationRow *code_inlining_location(Capture *capture, const LocationRow *location);

/* The file's lines, from the first; or none. Notes in `table` why the text is missing, or that it
 * may not be what was compiled. */
GPtrArray *code_read_lines(Capture *capture, const FileRow *file, Table *table);

static inline char *code_line_text(const GPtrArray *lines, int64_t number)
{
    return number >= 1 && number <= lines->len ? lines->pdata[number - 1] : NULL;
}
