/* Decides who may talk to the server. Loopback keeps other machines out, the owner of the client's
 * socket other users of this one, and the token, Host and Origin other sites in the user's browser.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SECRET_LENGTH 32

typedef struct Secret {
    char text[SECRET_LENGTH + 1];
} Secret;

bool secret_make(Secret *secret, GError **error);

/* If `path` is "/SECRET" and then more, returns the more; else NULL. */
const char *secret_strip(const Secret *secret, const char *path);

/* Lets in the server's own user, and root, from whom nothing can be kept. */
bool guard_check_user(int connection, GError **error);

/* Checks the headers of those names, which may be NULL. Any port passes, as `ssh -L` changes it. */
bool guard_check_site(const char *host, const char *origin, GError **error);
