/* Names the collector to a launched title, which loads it only if it calls ITT or NVTX. */
#include "record/source.h"

static bool is_wanted(const Session *session)
{
    return !session->options->hands_off;
}

/* A variable that the user has set stays, even if it is empty. */
static char **name_collector(const RecordOptions *options G_GNUC_UNUSED, char **environment)
{
    g_autofree char *helper = privileges_helper_path();
    g_autofree char *path = g_canonicalize_filename("../libtickscope-collector.so", helper);
    environment = g_environ_setenv(environment, "INTEL_LIBITTNOTIFY64", path, FALSE);
    return g_environ_setenv(environment, "NVTX_INJECTION64_PATH", path, FALSE);
}

const Source collector_source = {.is_wanted = is_wanted, .environment = name_collector};
