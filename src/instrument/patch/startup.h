/* Follows a process into a new program, and preloads libraries there.
 *
 * The preload is added to the new stack and taken off again before any constructor runs, so neither
 * the program nor its children nor /proc ever see it. */
#pragma once

#include "instrument/patch/target.h"
#include "instrument/patch/tracee.h"

/* PTRACE_O_ options for a root whose descendants are to be searched. */
#define FOLLOW_TREE_OPTIONS (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE)

/* Runs a tracee that is not stopped until it is at STOP_EXEC. False if it is gone first. */
bool startup_run_to_exec(Tracee *tracee);

/* The same for a held thread that is about to call exec. False too if that call fails. */
bool startup_run_through_exec(Tracee *tracee);

/* Returns 0 to go on. With `exec_pid` 0 it is asked only whether a title has turned up. */
typedef pid_t TitleTest(pid_t exec_pid, void *context);

/* Follows a tree, seized with FOLLOW_TREE_OPTIONS, until `test` names a process; returns that, or
 * 0. The rest are released. If it was chosen for its exec, `tracee` has it at STOP_EXEC. */
pid_t startup_search_tree(pid_t root_pid, TitleTest *test, void *context, Tracee *tracee);

/* From STOP_EXEC, runs until all libraries are loaded and relocated, and holds the thread there.
 * Refreshes the target. Returns false with no error if the program ended on the way. */
bool startup_preload(Target *target, Tracee *tracee, char **paths, GError **error);
