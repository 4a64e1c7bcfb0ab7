/* Lets SQLite write a database into a file that has no name. */
#pragma once

/* The URI that attaches the open file `fd`, which stays the caller's. The database takes no locks
 * and can have no journal. Call this before any other use of SQLite. */
char *descriptor_vfs_uri(int fd);
