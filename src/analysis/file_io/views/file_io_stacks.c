/* File I/O by call stack. */
#include "analysis/stacks/stack_table.h"

STACK_VIEW(file_io_stacks_view, "file-io-stacks", "File I/O by call stack", STACKS_OF_FILE_IO,
           {"weight", PARAMETER_CHOICE, "What to add up", "time", "time|bytes|calls"});
