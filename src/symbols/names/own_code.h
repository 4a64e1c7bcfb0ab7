/* Where the recorder has put code that belongs to no file into titles: arenas, and the stub that a
 * borrowed thread runs. Frames there are the recorder's, and not a JIT compiler's. */
#pragma once

#include "symbols/binary/address_space.h"

#define OWN_CODE_PATH "[tickscope]"

/* Any thread may use an OwnCode. */
typedef struct OwnCode OwnCode;

OwnCode *own_code_new(void);
void own_code_free(OwnCode *own);

/* Before anything in the arena can run. */
void own_code_add_arena(OwnCode *own, AddressRange range);

typedef enum OwnCodeKind {
    OWN_CODE_NONE,
    OWN_CODE_ARENA,
    OWN_CODE_BORROWED /* in the spare bytes that end a binary's last page of code */
} OwnCodeKind;

/* `mapping` is the mapping that holds `address`. `mapping` and `own` may be NULL. */
OwnCodeKind own_code_find(OwnCode *own, const Mapping *mapping, uint64_t address);

/* Gives every address the name OWN_CODE_PATH. */
struct NameSource *own_code_names_new(void);
