/* How frames of Windows code are undone: the unwind codes of a PE image, and Wine's dispatcher. */
#pragma once

#include "arch/patterns.h"
#include "arch/registers.h"

#define WINDOWS_SAVED_LIMIT 12 /* leaves a rule without padding, so that bytes can be compared */

/* An entry of .pdata. All addresses here count from the image's base. */
typedef struct RuntimeFunction {
    uint32_t start;
    uint32_t end;
    uint32_t unwind_info;
} RuntimeFunction;

typedef struct WindowsImage {
    /* Fills `into`, with zeros for what the image lacks. Returns false if it lacks the first byte.
     */
    bool (*read)(const void *context, uint32_t address, void *into, size_t size_bytes);
    const void *context;
    const RuntimeFunction *functions; /* by address */
    size_t function_count;
} WindowsImage;

/* A register of the frame that is being undone, plus an offset. */
typedef struct StackPlace {
    int32_t offset;
    uint32_t base;
} StackPlace;

typedef struct WindowsRule {
    StackPlace pc;       /* where the caller's pc is saved */
    StackPlace stack;    /* the caller's stack pointer, or where it is saved */
    bool is_stack_saved; /* which of the two */
    bool is_interrupted; /* the caller made no call */
    bool is_leaf;        /* the image has no entry for the code */
    uint8_t saved_count;
    uint8_t saved_registers[WINDOWS_SAVED_LIMIT];
    StackPlace saved_places[WINDOWS_SAVED_LIMIT];
} WindowsRule;

/* Whether a COFF header's machine is this processor, or its 32-bit mode. */
bool windows_machine_is_native(uint16_t machine);
bool windows_machine_is_32_bit(uint16_t machine);

/* The last entry that starts at or before the address, which it may not hold; or NULL. */
const RuntimeFunction *windows_function_before(const WindowsImage *image, uint32_t address);

/* Where the function starts of which the entry is a part. */
uint32_t windows_function_start(const WindowsImage *image, const RuntimeFunction *entry);

/* Returns false if the unwind codes are damaged. */
bool windows_rule_find(const WindowsImage *image, uint32_t pc, bool is_return, WindowsRule *rule);

/* Looks for Wine's syscall frame in a copy of a thread's Linux stack, which starts at `address`.
 * Returns the stack pointer of the Windows side; or 0. */
uint64_t wine_find_windows_stack(const uint8_t *bytes, size_t size_bytes, uint64_t address);

/* Whether a return address in Wine's ntdll.so is in one of its dispatchers. The rule then leads to
 * the Windows stack. The file's own rules lead there in Wine 8, but not in later releases. */
bool wine_dispatcher_rule(const CodeWindow *code, WindowsRule *rule);

/* Whether the code is where Wine clears a new thread's Windows stack, which has no frame yet. */
bool wine_code_clears_stack(const CodeWindow *code);
