/* Reads the entries of .eh_frame, its index, and the LSDAs that the entries point to. Like all of
 * this folder, it takes no lock and no memory and calls no libc, since it runs inside malloc. */
#pragma once

#include "cfi/bytes.h"

/* A common information entry: what the FDEs of many functions share. */
typedef struct Cie {
    Bytes initial_instructions;
    uint32_t code_alignment_factor;
    int32_t data_alignment_factor;
    uint32_t return_address_register;
    uint8_t address_encoding;
    uint8_t lsda_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
} Cie;

/* A frame description entry: the call frame instructions of the code from `start` to `end`. */
typedef struct Fde {
    uint64_t start;
    uint64_t end;
    uint64_t lsda; /* the address of the language-specific data area; or 0 */
    Bytes instructions;
    Cie cie;
} Fde;

/* Reads the next FDE of a section that is linked at `address`, and moves `offset` past that FDE.
 * Passes over entries that are not understood. Returns false at the section's end. */
bool cfi_next_fde(Bytes section, uint64_t address, size_t *offset, Fde *fde);

/* Finds the FDE that covers `address` in a module of this process, by its .eh_frame_hdr. The index
 * is trusted, as it is by the C++ runtime; each entry is read within its own length. */
bool cfi_find_loaded_fde(const uint8_t *eh_frame_hdr, uint64_t address, Fde *fde);

/* The call-site table of an LSDA, as the Itanium C++ ABI's personality routines read it. */
typedef struct CallSites {
    Bytes table;
    uint64_t landing_pad_base;
    uint8_t encoding;
} CallSites;

/* `lsda` holds the bytes from the address `fde->lsda` on. */
CallSites cfi_call_sites(const Fde *fde, Bytes lsda);

/* Returns the address of the next landing pad, or 0 at the table's end. */
uint64_t cfi_next_landing_pad(CallSites *sites);
