/* The memory and the loaded files of a process, from one exec to the next. */
#pragma once

#include "os/maps.h"
#include "symbols/binary/binary_set.h"

/* An executable or a shared library, where it is loaded. */
typedef struct Library {
    MappedFile file; /* its first mapping of code */
    uint64_t file_offset;
    const Binary *binary;
    uint64_t bias;     /* added to a link-time address */
    AddressRange code; /* from the first byte of code to the last, in the process */
    uint64_t serial;   /* differs between all loads */
} Library;

typedef struct Target {
    pid_t pid;
    pid_t live_tid; /* /proc shows no memory under a main thread that has exited */
    int memory_fd;
    BinarySet *binaries;
    GArray *regions;      /* by address */
    GPtrArray *libraries; /* the executable first */
    uint64_t load_count;
    uint64_t loader_address; /* 0 in a static program */
    uint64_t entry_address;
    bool despite_seccomp; /* the user says that its filters let the hooks' system calls pass */
} Target;

Target *target_open(pid_t pid, BinarySet *binaries, GError **error);
void target_free(Target *target);

/* Reads the mappings again. A library that is still loaded keeps its Library. Once the program
 * is gone, the last mappings stay, so its loader and its libc can always be found again. */
void target_refresh(Target *target);

/* Reads only the regions again. */
void target_read_regions(Target *target);

/* False once the process has exited or replaced its program. */
bool target_is_alive(const Target *target);

/* Returns how much there was to read. */
size_t target_read_some(const Target *target, uint64_t address, void *bytes, size_t size_bytes);
bool target_read(const Target *target, uint64_t address, void *bytes, size_t size_bytes);

/* Writes to code too, for which the caller must hold a thread. The file stays as it is. */
bool target_write(const Target *target, uint64_t address, const void *bytes, size_t size_bytes);

const Library *target_library_at(const Target *target, uint64_t address);
const Library *target_loader(const Target *target);

/* Whether its file's name starts with `prefix`. */
bool library_is_named(const Library *library, const char *prefix);

/* The first such library; or NULL. */
const Library *target_library_named(const Target *target, const char *prefix);
const Library *target_libc(const Target *target);

/* Where a symbol that the library exports lies in the process; zeros if there is none. */
AddressRange library_export(const Library *library, const char *name);

typedef void ExportVisitor(const char *name, AddressRange range, void *context);
void library_each_export(const Library *library, ExportVisitor *visit, void *context);

/* The name of a library that this one needs and that has `part` in its name; or NULL. */
char *library_needed(const Library *library, const char *part);
