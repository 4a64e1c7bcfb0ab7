/* Compiles a binary's .eh_frame and .debug_frame, or Go's table, into flat rules, one address at a
 * time. */
#pragma once

#include "symbols/binary/debug_search.h"
#include "symbols/unwind/expression.h"

typedef enum RuleKind {
    RULE_NONE,     /* the binary says nothing about this address */
    RULE_SIMPLE,   /* the frame ends at a register plus an offset, just above the return address */
    RULE_INFERRED, /* the same, as the code's instructions suggest */
    RULE_GO, /* the return address lies `cfa_offset` above the stack pointer, but for `go_role` */
    RULE_GENERAL, /* anything else that DWARF can say */
    RULE_SIGNAL,  /* the kernel's frame for a signal handler, with registers at `cfa_offset` */
    RULE_WINDOWS, /* from a PE image, or across Wine's dispatcher */
    RULE_OSR,     /* in .NET code that took over a running frame, by on-stack replacement */
    RULE_ROOT,    /* there is no caller */
    RULE_STUB     /* in a PLT that has no rules */
} RuleKind;

typedef struct GeneralRule {
    UnwindExpression cfa;
    UnwindExpression registers[REGISTER_COUNT]; /* empty for one that keeps its value */
    bool is_signal_frame;                       /* its caller was interrupted, and made no call */
} GeneralRule;

typedef struct SavedRegister {
    uint8_t number;
    int8_t slot; /* in words from the canonical frame address */
} SavedRegister;

/* How to get from a frame to its caller's. */
typedef struct UnwindRule {
    uint8_t kind;
    uint8_t cfa_register;
    uint8_t saved_count;
    int32_t cfa_offset;
    union {
        SavedRegister saved[PRESERVED_REGISTER_COUNT];
        uint8_t go_role;
        const GeneralRule *general; /* owned by the table */
        const struct WindowsRule *windows;
    };
} UnwindRule;

typedef struct UnwindTable UnwindTable;

/* Reads the binary's rules, but parses none yet. `search` finds a debug file with further
 * rules, and may be NULL. Both must outlive the table. */
UnwindTable *unwind_table_new(const Binary *binary, DebugSearch *search);
void unwind_table_free(UnwindTable *table);

/* The start of the function at a link-time address; or 0. The first call lists all functions. */
uint64_t unwind_table_function(UnwindTable *table, uint64_t address);

/* Takes microseconds, so callers keep the result. */
UnwindRule unwind_table_find(UnwindTable *table, uint64_t address);
