/* The limit on open files. The recorder needs several for each core and one for each binary, while
 * a title must get the limit that it would have had. */
#pragma once

void file_limit_raise(void);

/* Does nothing unless it has been raised. It is safe between fork and exec. */
void file_limit_restore(void);
