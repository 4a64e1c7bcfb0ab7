#include "analysis/stacks/standard_library.h"

#include <string.h>

#include "analysis/query/label.h"

static const char *const module_prefixes[] = {
    "libc.so",     "ld-linux",     "ld-musl",     "libstdc++.so", "libc++",      "libgcc_s",
    "libstd-",     "libgfortran",  "libgnat",     "libgnarl",     "libobjc",     "libswiftCore",
    "libphobos",   "libgphobos",   "libdruntime", "libgo.so",     "libmimalloc", "libjemalloc",
    "libtcmalloc", "libtbbmalloc", NULL};

static const char *const function_prefixes[] = {
    /* C++ */
    "std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "operator new",
    /* Rust, and the crates that stand for its allocator */
    "alloc::", "core::", "hashbrown::", "__rust_", "__rustc::", "__rdl_", "__rg_",
    "mimalloc::", "tikv_jemallocator::", "jemallocator::",
    /* Fortran, Ada, Swift, D and Go */
    "_gfortran", "__gnat_", "swift_", "_d_", "runtime.", "_cgo_",
    /* allocators that are linked in */
    "mi_", "_mi_", "_rjem_", NULL};

/* The headers of C++, and the sources of Rust and of Zig. */
static const char *const folders[] = {"/include/c++/", "/rustc/",       "/rust/deps/",
                                      "/rustlib/src/", "/lib/zig/std/", NULL};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* Rust names a method "<Type as Trait>::name". The type's crate has the code, unless the type is a
 * parameter or a primitive one; then the trait's crate has it. */
static const char *rust_owner(const char *name)
{
    if (*name != '<')
        return name;
    name += strspn(name, "<&");
    name += g_str_has_prefix(name, "mut ") ? strlen("mut ") : 0;
    const char *trait = strstr(name, " as ");
    bool has_crate = name[strcspn(name, ":<>[( ")] == ':';
    return has_crate ? name : trait ? trait + strlen(" as ") : "core::";
}

bool entry_is_in_standard_library(Capture *capture, const StackEntry *entry)
{
    const FunctionRow *function = capture_function(capture, entry->location->function_id);
    const char *path = capture_file(capture, function->file_id)->path;
    for (const char *const *folder = folders; *folder; folder++) {
        if (strstr(path, *folder))
            return true;
    }
    return starts_with_any(label_module(capture, entry->frame->module_id), module_prefixes) ||
           starts_with_any(rust_owner(function->name), function_prefixes);
}
