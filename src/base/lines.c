#include "base/lines.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

char **lines_split(const char *name, const char *text, size_t size_bytes, GError **error)
{
    if (!g_utf8_validate_len(text, size_bytes, NULL)) {
        error_set(error, "%s is not UTF-8 text; save it as UTF-8", name);
        return NULL;
    }
    /* A byte order mark and a pasted no-break space are space too. */
    g_autoptr(GRegex) padding = g_regex_new("(*ANYCRLF)^[\\h\\x{feff}]*#.*|^[\\h\\x{feff}]+|\\h++$",
                                            G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(padding, text, size_bytes, 0, "", 0, error);
    return bare ? g_regex_split_simple("\\r\\n|\\r|\\n", bare, 0, 0) : NULL;
}

char **lines_read(const char *path, GError **error)
{
    /* It may be a pipe, so its size is known only by reading. */
    g_autofree char *text = g_malloc(LINES_LIMIT_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t size_bytes = file ? fread(text, 1, LINES_LIMIT_BYTES + 1, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);

    if (failure) {
        error_set(error, "cannot read %s: %s; check the path", path, g_strerror(failure));
    } else if (size_bytes > LINES_LIMIT_BYTES) {
        error_set(error, "%s is over 16 MiB, the limit for a list; check that it is the right file",
                  path);
    } else {
        return lines_split(path, text, size_bytes, error);
    }
    return NULL;
}
