/* Turns the names that linkers see into those that programmers wrote. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct FunctionName {
    char *name;      /* qualified, without parameters */
    char *signature; /* with the parameters; in C, the name again */
} FunctionName;

/* A function's parts, its specialised clones and its C++ thunks get the function's own name. */
FunctionName function_name_from_symbol(const char *symbol);
void function_name_clear(FunctionName *name);

/* The length of a symbol without its version and its suffixes, such as ".isra.0" or ".cold". */
size_t symbol_base_length(const char *symbol);

/* Whether both symbols are code of one function of the source: its parts, clones or thunks, or the
 * variants of one constructor or destructor. */
bool symbols_share_source(const char *left, const char *right);

bool symbol_is_mangled(const char *symbol);
