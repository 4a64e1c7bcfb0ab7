#include "base/spawn.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

void spawn_stand_alone(G_GNUC_UNUSED void *unused)
{
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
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
