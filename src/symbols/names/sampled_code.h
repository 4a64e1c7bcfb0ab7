/* Copies the instructions around sampled addresses, with their lines, for a capture to keep. */
#pragma once

#include "symbols/names/name_store.h"

/* Remembers what has been copied, so that each instruction is copied once. For one thread. */
typedef struct CodeCopier CodeCopier;

/* Instructions of one module, on their way to the writer's thread. */
typedef struct CodeCopy CodeCopy;

/* More samples than this at one address bring no more code. */
#define CODE_SAMPLE_LIMIT 512

typedef struct NewSamples {
    uint16_t count;
    bool is_innermost; /* they were taken at the address, and not in something that it called */
} NewSamples;

CodeCopier *code_copier_new(void);
void code_copier_free(CodeCopier *copier);

/* Adds the code near `address` to `*copy`, which may be NULL at first. The more samples its
 * function has had, the more of it is copied. */
void code_copier_copy(CodeCopier *copier, NameSource *source, uint64_t address, NewSamples samples,
                      CodeCopy **copy);

/* Writes the rows of `sampled_code`, and frees `copy`, which may be NULL. */
void code_copy_store(CodeCopy *copy, Writer *writer, NameStore *store, int64_t module_id);
