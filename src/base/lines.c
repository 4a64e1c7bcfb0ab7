#include "base/lines.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

/* A byte order mark and a pasted no-break space are space too. */
static bool is_space(const char *character)
{
    gunichar code = g_utf8_get_char(character);
    return g_unichar_isspace(code) || code == 0xfeff;
}

static void trim(char *line)
{
    const char *start = line;
    while (is_space(start))
        start = g_utf8_next_char(start);
    const char *end = *start == '#' ? start : start + strlen(start);
    while (end > start && is_space(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    memmove(line, start, end - start);
    line[end - start] = '\0';
}

char **lines_split(const char *name, const char *text, size_t size_bytes, GError **error)
{
    if (!g_utf8_validate_len(text, size_bytes, NULL)) {
        error_set(error, "%s is not UTF-8 text; save it as UTF-8", name);
        return NULL;
    }
    /* A search in UTF-8 checks all the rest of the text each time, so lines are split as bytes. */
    g_autofree char *whole = g_strndup(text, size_bytes);
    char **lines = g_regex_split_simple("\\r\\n|\\r|\\n", whole, G_REGEX_RAW, 0);
    for (char **line = lines; *line; line++)
        trim(*line);
    return lines;
}

char **lines_read(const char *path, GError **error)
{
    /* The file may be a pipe, whose size is known only by reading. */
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
