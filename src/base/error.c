#include "base/error.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

G_DEFINE_QUARK(tickscope_error, tickscope_error)

bool error_set(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(TICKSCOPE_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_for_terminal(message);
    const char *erase_status_line = isatty(STDERR_FILENO) ? "\033[K" : "";
    fprintf(stderr, "%stickscope: %s\n", erase_status_line, line);
}
