#include "cli/conversion.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static char draft_path[PATH_MAX];

static void remove_draft(int signal_number)
{
    unlink(draft_path);
    raise(signal_number);
}

bool conversion_open(Output *output, const char *path, const char *input_path, GError **error)
{
    struct stat input, existing;
    if (stat(input_path, &input) == 0 && stat(path, &existing) == 0 && S_ISREG(input.st_mode) &&
        input.st_dev == existing.st_dev && input.st_ino == existing.st_ino)
        return error_set(error, "%s is the input; name another file with -o", path);
    if (!output_check_unused(path, error) || !output_open(output, path, error))
        return false;
    g_strlcpy(draft_path, output->hidden_path ? output->hidden_path : "", sizeof draft_path);
    struct sigaction action = {.sa_handler = remove_draft, .sa_flags = SA_RESETHAND};
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; output->hidden_path && i < G_N_ELEMENTS(endings); i++) {
        if (signal(endings[i], SIG_IGN) != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
    return true;
}
