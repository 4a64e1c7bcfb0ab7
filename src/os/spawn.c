#include "os/spawn.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

void spawn_open_streams(G_GNUC_UNUSED void *unused)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) != 0) {
            close(fd);
            open("/dev/null", O_RDWR);
        }
    }
}

void spawn_stand_alone(G_GNUC_UNUSED void *unused)
{
    spawn_open_streams(NULL);
    setsid();
    /* glibc's sigaction refuses the two signals that it keeps for threads. */
    static const unsigned long default_action[4];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(long));
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

char *spawn_quote(char *const *words)
{
    GString *line = g_string_new(NULL);
    for (; *words; words++) {
        const char *word = *words;
        bool is_plain =
            *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+,-./:=@_")];
        g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}
