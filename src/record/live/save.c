#include "record/live/save.h"

#include "base/duration.h"
#include "base/error.h"
#include "record/live/feed.h"
#include "record/output.h"
#include "store/write/ring.h"

static char *write_stretch(const Save *save, const char *path, GError **error)
{
    g_auto(Output) output = {0};
    if (!output_open(&output, path, error))
        return NULL;
    output.opened_ns = save->opened_ns;
    bool written = ring_save(save->snapshot, save->from_ns, save->to_ns, output.fd, error) &&
                   output_publish(&output, error);
    return written ? g_strdup(output.published_path) : NULL;
}

/* The hitch may never come again, so any other place is better than none. */
static char *write_elsewhere(const Save *save, const char *refused_path, const GError *failure)
{
    g_autofree char *name = g_path_get_basename(refused_path);
    g_autofree char *path =
        g_strdup_printf("%s/tickscope-%08x-%.200s", g_get_tmp_dir(), g_random_int(), name);
    const char *cause = save->cause ? save->cause : "The recording ended";
    char *written_path = write_stretch(save, path, NULL);
    if (written_path)
        say("%s. The save (%s) is in %s instead", failure->message, cause, written_path);
    else
        say("%s. The save (%s) is lost, as %s does not take it either", failure->message, cause,
            g_get_tmp_dir());
    return written_path;
}

char *save_write(const Save *save)
{
    g_autofree char *path =
        save->number == 1 ? g_strdup(save->path) : output_numbered_path(save->path, save->number);
    g_autoptr(GError) failure = NULL;
    char *written_path = write_stretch(save, path, &failure);
    if (!written_path)
        return write_elsewhere(save, path, failure);
    if (save->cause)
        feed_tell(save->options, FEED_CAUSE, save->to_ns, save->to_ns, save->cause);
    feed_tell(save->options, FEED_SAVED, save->from_ns, save->to_ns, written_path);
    if (!save->options->quiet)
        say("wrote %s: %s", written_path, duration_format(save->to_ns - save->from_ns).text);
    return written_path;
}
