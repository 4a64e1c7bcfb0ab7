/* Picks the folder of the architecture that is compiled for. Each folder has the same file names.
 * A header beside this one declares what every folder implements, or leads to the native one's. */
#pragma once

#define NATIVE_QUOTED(path) #path

/* clang-format off */
#ifdef __x86_64__
#define NATIVE(name) NATIVE_QUOTED(arch/x86_64/name) // NOLINT(bugprone-macro-parentheses): a path
#else
#error "Tickscope has no folder in src/arch for this architecture"
#endif
