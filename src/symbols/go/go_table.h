/* Reads the table that Go's linker leaves in every program, however it is stripped (the pclntab):
 * functions, the sizes of their frames, lines and inlined calls. It knows Go 1.18 and later. */
#pragma once

#include <libelf.h>

#include "cfi/bytes.h"
#include "symbols/names/name_source.h"

typedef struct GoTable GoTable;

/* Returns NULL unless the file has such a table. The handle, which may be NULL, must outlive it. */
GoTable *go_table_new(Elf *elf);

/* The same from the table's bytes, the address that its offsets of code count from, and the bytes
 * that its offsets of data count from. */
GoTable *go_table_new_from(Bytes table, uint64_t text_address, Bytes function_data);
void go_table_free(GoTable *table);

typedef struct GoFunction {
    AddressRange range; /* link-time */
    const char *name;
    bool is_top_frame; /* a traceback ends at it */
    bool writes_sp;    /* in ways that the table does not tell */
    Bytes record;
} GoFunction;

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function);

/* From the stack pointer to the return address at `address`; negative if that is not known. */
int64_t go_table_frame_bytes(const GoTable *table, const GoFunction *function, uint64_t address);

/* As NameSource.describe. Returns false, and adds no place, if the address is not in Go code. */
bool go_table_describe(const GoTable *table, uint64_t address, CodeLocations *places);
