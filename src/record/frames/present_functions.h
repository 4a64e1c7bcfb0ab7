/* Finds the bodies of the functions that present. Every way of looking one up leads there. */
#pragma once

#include "instrument/patch/target.h"

typedef struct PresentFunction {
    AddressRange range;  /* link-time; for one without a symbol, only its first bytes */
    int window_argument; /* which argument names the window, from 1; or 0 */
} PresentFunction;

/* By the file's name alone, so that a program without graphics costs nothing. */
bool path_may_present(const char *path);

/* An array of PresentFunction: those of a library for which the above is true. */
GArray *present_functions_of(const Binary *binary);

/* For the function that starts at a link-time address, and has no symbol. */
PresentFunction present_function_at(uint64_t address, int window_argument);

/* SDL exports each function as a jump through a slot, which it fills when it starts. A uprobe on
 * that jump takes a second trap, and so costs ten times as much as one in the function's body. */
typedef struct ExportJump {
    PresentFunction export;
    uint64_t slot_address;
    uint64_t first_target; /* what the slot holds until then */
} ExportJump;

/* Gives link-time addresses. False if the function is no such jump. */
bool present_export_jump(const Binary *binary, const PresentFunction *function, ExportJump *jump);
