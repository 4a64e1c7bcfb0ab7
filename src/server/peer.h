/* Who is at the other end of a TCP connection over loopback. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Finds the user who made the client's socket. Returns false and sets errno if the kernel cannot
 * tell, as once the client has closed it. */
bool peer_find_user(int connection, uid_t *uid);
