/* A thread that runs only during a capture. It reports complete work that the title has not waited
 * for, so that a title which hangs or is killed loses none; and it reads the memory budget. */
#pragma once

/* Does nothing if it is running. */
void collector_start(void);
