#include "os/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"

static bool read_id(const char *variable, unsigned *id)
{
    const char *text = getenv(variable);
    guint64 value;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, &value, NULL))
        return false;
    *id = value;
    return true;
}

bool user_behind_sudo(uid_t *uid, gid_t *gid)
{
    return getuid() == 0 && read_id("SUDO_UID", uid) && read_id("SUDO_GID", gid) && *uid != 0;
}

bool user_leave_sudo(GError **error)
{
    uid_t uid;
    gid_t gid;
    if (!user_behind_sudo(&uid, &gid))
        return true;

    const struct passwd *account = getpwuid(uid);
    if ((account ? initgroups(account->pw_name, gid) : setgroups(0, NULL)) != 0 ||
        setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0)
        return error_set(error, "cannot become user %u, who ran sudo: %s; run it without sudo", uid,
                         g_strerror(errno));

    /* A change of user hands /proc/self to root, which would hide our own descriptors from us. */
    prctl(PR_SET_DUMPABLE, 1);
    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    return true;
}
