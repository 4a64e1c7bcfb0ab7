/* Recognises Wine, which runs a Windows program inside a process of its own loader. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a process of that name has yet to take the name of its Windows program. */
bool wine_is_loader(const char *name);

/* Whether the file is the Linux half of Wine's ntdll, which every process of Wine maps. */
bool wine_is_ntdll(const char *path);

bool wine_runs_process(pid_t pid);

/* Whether the name ends in ".exe", in any case. */
bool wine_is_program(const char *name);

/* The name of the process that runs a program, from its Linux or Windows path. */
char *wine_process_name(const char *program);

/* The word that names the Windows program which the command has Wine or Proton run; or NULL. */
const char *wine_command_program(char *const *command);

/* Whether the command is Wine or Proton, or has one of them run an .exe. */
bool wine_runs_command(char *const *command);
