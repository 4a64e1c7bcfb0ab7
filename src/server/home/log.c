#include "server/home/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/output.h"

#define TAIL_BYTES (32 << 10)

TitleLog *title_log_new(const char *folder, const char *title_name, GError **error)
{
    g_autofree char *path = output_default_path(folder, title_name, ".log");
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        g_clear_pointer(&path, g_free);
        fd = g_file_open_tmp("tickscope-XXXXXX.log", &path, error);
    }
    if (fd < 0)
        return NULL;
    fcntl(fd, F_SETFL, O_APPEND);
    TitleLog *log = g_new(TitleLog, 1);
    *log = (TitleLog){g_steal_pointer(&path), fd};
    return log;
}

void title_log_free(TitleLog *log)
{
    if (!log)
        return;
    close(log->fd);
    g_free(log->path);
    g_free(log);
}

int64_t title_log_size_bytes(const TitleLog *log)
{
    struct stat status;
    return fstat(log->fd, &status) == 0 ? status.st_size : 0;
}

Table *title_log_tail(const TitleLog *log)
{
    static const Column columns[] = {{"line", "Line", COLUMN_TEXT, COLUMN_SHOWN}};
    Table *table = TABLE_NEW(columns);
    g_autofree char *bytes = g_malloc(TAIL_BYTES);
    int64_t offset = log ? MAX(title_log_size_bytes(log) - TAIL_BYTES, 0) : 0;
    ssize_t size_bytes = log ? pread(log->fd, bytes, TAIL_BYTES, offset) : 0;
    if (size_bytes <= 0)
        return table;

    g_autofree char *text = g_utf8_make_valid(bytes, size_bytes);
    g_autoptr(GRegex) unseen = g_regex_new("\\e\\[[0-9;?]*[A-Za-z]|\\r?\\n\\z", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(unseen, text, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n?|\\n", plain, 0, 0);
    bool starts_within_line = offset > 0 && g_strv_length(lines) > 1;
    for (char **line = lines + starts_within_line; *line; line++)
        TABLE_ADD(table, cell_text(*line));
    return table;
}
