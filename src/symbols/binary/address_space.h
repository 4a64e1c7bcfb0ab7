/* The executable mappings of one process at one time. */
#pragma once

#include "symbols/binary/binary_set.h"
#include "symbols/unwind/redirects.h"

typedef struct Mapping {
    AddressRange range;
    uint64_t file_offset;
    MappedFile *unopened; /* until address_space_open_files; shared with forks */
    const Binary *binary; /* after that; NULL for code without a file */
} Mapping;

typedef struct WineImages WineImages;

typedef struct AddressSpace {
    GArray *mappings; /* sorted, and without overlap */
    /* Changes whenever an address takes on a new meaning, and differs between spaces. */
    uint64_t version;
    Redirects *redirects; /* not owned; set if the process is hooked */
    WineImages *wine;     /* NULL unless it is a process of Wine */
    struct JitCode *jit;  /* not owned; set if the process may have generated code */
} AddressSpace;

/* Starts as a copy of `parent`, or empty with NULL. */
AddressSpace *address_space_new(const AddressSpace *parent);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

/* Replaces whatever was in the file's range. Copies `file`, and opens nothing. */
void address_space_map(AddressSpace *space, const MappedFile *file, uint64_t file_offset);

/* Gives the address space a new version number. */
void address_space_renew(AddressSpace *space);

/* Adds what /proc shows of the process. */
void address_space_read_proc(AddressSpace *space, pid_t pid, int64_t time_ns);

typedef void MappingVisitor(const Mapping *mapping, void *context);

/* Opens the files that are not open yet, and calls `opened`, if not NULL, for their mappings. */
void address_space_open_files(AddressSpace *space, BinarySet *binaries, pid_t pid,
                              MappingVisitor *opened, void *context);

static inline const Mapping *address_space_find(const AddressSpace *space, uint64_t address)
{
    return ranges_find(space->mappings, address);
}

/* An address of the process in the numbering of the mapping's binary. */
static inline uint64_t mapping_link_address(const Mapping *mapping, uint64_t address)
{
    return binary_address_at(mapping->binary,
                             address - mapping->range.start + mapping->file_offset);
}
