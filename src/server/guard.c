#include "server/guard.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "server/peer.h"

bool secret_make(Secret *secret, GError **error)
{
    unsigned char bytes[SECRET_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return error_set(error, "cannot make a token: %s; allow the system call getrandom",
                         g_strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret->text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

const char *secret_strip(const Secret *secret, const char *path)
{
    if (path[0] != '/' || strnlen(path + 1, SECRET_LENGTH) < SECRET_LENGTH)
        return NULL;
    /* Takes as long wherever the first difference lies. */
    volatile unsigned difference = 0;
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        difference |= path[1 + i] ^ secret->text[i];
    return difference ? NULL : path + 1 + SECRET_LENGTH;
}

bool guard_check_user(int connection, GError **error)
{
    uid_t uid;
    if (!peer_find_user(connection, &uid))
        return error_set(error,
                         "cannot tell which user has connected: %s; the viewer needs the "
                         "kernel's tcp_diag, and a client on its own machine or through "
                         "\"ssh -L\"",
                         g_strerror(errno));
    return uid == geteuid() || uid == 0 ||
           error_set(error, "this viewer is another user's; start your own with \"tickscope "
                            "view\", or reach it through \"ssh -L\" as that user");
}

bool guard_check_site(const char *host, const char *origin, GError **error)
{
    static const char loopback[] = "^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]{1,5})?\\z";
    if (!host || !g_regex_match_simple(loopback, host, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(error, "the viewer answers only as 127.0.0.1 or localhost; "
                                "from another machine, reach it through \"ssh -L\"");
    g_autofree char *own_origin = g_strconcat("http://", host, NULL);
    if (origin && g_ascii_strcasecmp(origin, own_origin) != 0)
        return error_set(error, "the request comes from another site; "
                                "open the URL that \"tickscope view\" printed");
    return true;
}
