/* Finds the files of code that a command will start with, before it has run. */
#pragma once

/* The paths of the program, or of a script's interpreter, and of the libraries that it links to. */
char **command_first_files(const char *program);
