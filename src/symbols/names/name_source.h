/* What names the addresses of one module. A source is cheap to make and reads nothing until it is
 * first asked; from then on it is for one thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/address_range.h"

/* A line of a function. Text that is not known is NULL. */
typedef struct CodeLocation {
    const char *name;
    const char *signature;
    const char *function_file;
    int64_t function_line;
    uint64_t variant; /* tells apart functions that agree in all of the above */
    const char *file;
    int64_t line;
    bool is_offset;           /* no name is known */
    uint64_t function_offset; /* of the address; only the kernel's source sets it */
    /* Only in a list of inlined functions. */
    int64_t copy_count;
    int64_t size_bytes;
} CodeLocation;

/* CodeLocations, with copies of their text. */
typedef struct CodeLocations {
    GArray *items;
    GStringChunk *text;
} CodeLocations;

void code_locations_init(CodeLocations *places);
void code_locations_destroy(CodeLocations *places);
void code_locations_add(CodeLocations *places, const CodeLocation *place);

/* Adds "module+0x1234". `path` is the module's. */
void code_locations_add_offset(CodeLocations *places, const char *path, uint64_t address);

/* How good a module's names are. */
typedef struct NameQuality {
    bool has_symbols;
    bool has_lines;
    char *problem; /* what is missing, why, and the cure; or NULL */
} NameQuality;

/* A source embeds this as its first member. */
typedef struct NameSource NameSource;
struct NameSource {
    /* Adds the address's places, innermost first: one for its function, and one for each inlined
     * call. Returns false if asking again when the recording ends may give a better answer. */
    bool (*describe)(NameSource *source, uint64_t address, CodeLocations *places);
    /* Adds a place for each function that was inlined into the one at `address`. May be NULL. */
    void (*list_inlined)(NameSource *source, uint64_t address, CodeLocations *places);
    /* Finds the extent of the function at `address`, if its code can be read. May be NULL. */
    bool (*find_function)(NameSource *source, uint64_t address, AddressRange *function);
    /* Reads code of a function that was just found. Returns NULL on failure. */
    GBytes *(*read_code)(NameSource *source, AddressRange range);
    /* Has code that several functions were folded into go by this one's symbol. Returns the name of
     * another of them, which the caller frees; or NULL if the code is not folded. May be NULL. */
    char *(*prefer_symbol)(NameSource *source, uint64_t address, const char *symbol);
    /* Catches up with names that have appeared since the source was last asked. May be NULL. */
    void (*refresh)(NameSource *source, bool is_last);
    /* Gives back memory until the source is next asked. May be NULL. */
    void (*rest)(NameSource *source);
    /* Releases what the source holds, before name_source_free frees it. May be NULL. */
    void (*clear)(NameSource *source);
    NameQuality quality; /* of the addresses that were asked for so far */
};

void name_source_free(NameSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameSource, name_source_free)

void name_source_set_problem(NameSource *source, const char *format, ...) G_GNUC_PRINTF(2, 3);
