/* A JVM that writes an archive of classes refuses to start with an agent. Both a launch and the
 * library in a JVM ask this of its options. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline bool jvm_text_asks_for_archive(const char *text, size_t size_bytes)
{
    static const char *const options[] = {"ArchiveClassesAtExit",
                                          "RecordDynamicDumpInfo",
                                          "AutoCreateSharedArchive",
                                          "-Xshare:dump",
                                          "AOTMode",
                                          "AOTCacheOutput"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (memmem(text, size_bytes, options[i], strlen(options[i])))
            return true;
    }
    return false;
}

/* A pipe is not read, since the JVM would then find it empty. glibc 2.31 exports no stat,
 * and musl no statx. */
static inline bool jvm_file_asks_for_archive(const char *path)
{
    struct statx status;
    if (syscall(SYS_statx, AT_FDCWD, path, 0, STATX_TYPE | STATX_SIZE, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char *text = fd >= 0 ? malloc(status.stx_size) : NULL;
    ssize_t count = text ? read(fd, text, status.stx_size) : 0;
    bool asks = count > 0 && jvm_text_asks_for_archive(text, count);
    free(text);
    if (fd >= 0)
        close(fd);
    return asks;
}

static inline bool jvm_word_asks_for_archive(const char *word)
{
    static const char *const file_marks[] = {"@", "-XX:Flags=", "-XX:VMOptionsFile="};
    for (size_t i = 0; i < sizeof file_marks / sizeof *file_marks; i++) {
        if (strncmp(word, file_marks[i], strlen(file_marks[i])) == 0)
            return jvm_file_asks_for_archive(word + strlen(file_marks[i]));
    }
    return jvm_text_asks_for_archive(word, strlen(word));
}

static inline bool jvm_environment_asks_for_archive(char *const *environment)
{
    bool asks = false;
    for (; environment && *environment; environment++) {
        char *words = strstr(*environment, "_OPTIONS=") ? strdup(*environment) : NULL;
        for (char *rest = words; rest && !asks;)
            asks = jvm_word_asks_for_archive(strsep(&rest, rest == words ? "=" : " \t\n"));
        free(words);
    }
    return asks;
}
