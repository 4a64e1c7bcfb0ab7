/* Gives V8 its flags as node starts, if this node can obey them. In another program it does
 * nothing. NODE_OPTIONS would reach every descendant, also one that then aborts for want of a
 * writable /tmp, and would hide the NODE_OPTIONS of an --env-file. */
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/jit_switches.h"
#include "protocol/jitdump.h"
#include "protocol/preload.h"
#include "target/runtime/imports.h"

/* v8::V8::SetFlagsFromString, which node exports for its addons. V8 has no static constructors, so
 * it may be called before node's own have run. */
static void v8_set_flags(const char *flags)
    __attribute__((weakref("_ZN2v82V818SetFlagsFromStringEPKc")));

static char map_path[64];

/* What the user has asked of this node. */
static struct {
    bool snapshot, log, map;
} wishes;

/* A program that is built on node may hold a snapshot or bytecode, which fits one set of flags. */
static bool is_node(void)
{
    char path[PATH_MAX] = "";
    if (!v8_set_flags || readlink("/proc/self/exe", path, sizeof path - 1) <= 0)
        return false;
    const char *name = strrchr(path, '/');
    return name && (strcmp(name, "/node") == 0 || strcmp(name, "/nodejs") == 0);
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

static bool names_snapshot(const char *text)
{
    return text && (matches("*--snapshot[-_]blob*", text) ||
                    matches("*--build[-_]snapshot*", text) || matches("--experimental-sea*", text));
}

static bool asks_for_log(const char *word)
{
    return (matches("--log*", word) && !matches("--log*level*", word)) || matches("--prof", word) ||
           matches("--prof[-_]*", word) || matches("--ll[-_]prof", word);
}

static bool names_map(const char *text)
{
    return text && matches("*--perf[-_]basic[-_]prof*", text);
}

/* Such a file may set NODE_OPTIONS. Reading a pipe would take its text from node. */
static bool file_names_map(const char *path)
{
    struct stat status; /* libc has had stat only since glibc 2.33 */
    bool is_file =
        syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode);
    FILE *lines = is_file ? fopen(path, "re") : NULL;
    if (!lines)
        return false;
    bool found = false;
    char *line = NULL;
    for (size_t size_bytes = 0; !found && getline(&line, &size_bytes, lines) > 0;)
        found = *line != '#' && names_map(line);
    free(line);
    fclose(lines);
    return found;
}

/* A word that is no option, and follows none, is the script or one of its arguments. */
static bool read_wishes(void)
{
    FILE *words = fopen("/proc/self/cmdline", "re");
    if (!words)
        return false;
    wishes.snapshot = names_snapshot(getenv("NODE_OPTIONS"));
    wishes.map = names_map(getenv("NODE_OPTIONS"));
    bool follows_env_file = false;
    char *word = NULL;
    size_t size_bytes = 0;
    for (bool may_be_value = true, is_first = true;
         getdelim(&word, &size_bytes, '\0', words) > 0 && (*word == '-' || may_be_value);
         is_first = false) {
        wishes.snapshot |= names_snapshot(word);
        wishes.log |= asks_for_log(word);
        const char *env_file = matches("--env-file*=*", word) ? strchr(word, '=') + 1
                               : follows_env_file             ? word
                                                              : NULL;
        wishes.map |= (*word == '-' && names_map(word)) || (env_file && file_names_map(env_file));
        follows_env_file = !env_file && matches("--env-file*", word);
        may_be_value = !is_first && *word == '-' && !strchr(word, '=');
    }
    free(word);
    fclose(words);
    return true;
}

/* The map is private, since it holds the text of regular
 * expressions, which a title may build from secrets. */
static bool create_map(void)
{
    snprintf(map_path, sizeof map_path, "/tmp/" PERF_MAP_NAME_FORMAT, getpid());
    unlink(map_path);
    int fd = open(map_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, JIT_FILE_MODE);
    return fd >= 0 && close(fd) == 0;
}

/* V8 insists on regular files, and this one takes no writes. */
static FILE *open_sink(void)
{
    return fopen("/proc/self/cmdline", "re");
}

/* Before node 20 each worker opens the map again, which would empty it, and would abort a node that
 * has since given up root. With its map, V8 also starts a log in the working directory. */
static FILE *open_stream(const char *path, const char *mode)
{
    if (path && strcmp(path, map_path) == 0) {
        int fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
        return fd >= 0 ? fdopen(fd, "a") : open_sink();
    }
    if (!path || wishes.log || !matches("isolate-0x*-v8.log", path))
        return fopen(path, mode);
    v8_set_flags("--no-log");
    return open_sink();
}

/* V8 is in the program, or in libnode. */
static int redirect_in_v8(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)v8_set_flags - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            imports_redirect_in(module->dlpi_name, "fopen64", open_stream);
            imports_redirect_in(module->dlpi_name, "fopen", open_stream);
        }
    }
    return 0;
}

/* Takes the first item from a list that has colons between its items, if it ends in `item_end`. */
static void remove_first(const char *variable, const char *item_end)
{
    const char *list = getenv(variable);
    size_t length = list ? strcspn(list, ":") : 0, end_length = strlen(item_end);
    if (!list || length < end_length ||
        memcmp(list + length - end_length, item_end, end_length) != 0)
        return;
    if (list[length])
        setenv(variable, list + length + 1, 1);
    else
        unsetenv(variable);
}

static void restore_environment(void)
{
    const char *preloads = getenv("LD_PRELOAD");
    if (preloads && strncmp(preloads, NODE_LIBRARY, strlen(NODE_LIBRARY)) == 0)
        remove_first("LD_LIBRARY_PATH", "/lib");
    remove_first("LD_PRELOAD", NODE_LIBRARY);
    remove_first("ASAN_OPTIONS", PRELOAD_ASAN_OPTION);
    unsetenv(NODE_FLAGS_VARIABLE);
    unsetenv(NODE_ALONE_VARIABLE);
}

__attribute__((constructor)) static void set_flags(void)
{
    const char *flags = getenv(NODE_FLAGS_VARIABLE);
    if (!flags || !is_node())
        return;
    bool knows_wishes = read_wishes();
    bool writes_map = strstr(flags, NODE_MAP_FLAG) && !wishes.map;
    /* node refuses a snapshot that was built under other flags. */
    if (knows_wishes && !wishes.snapshot && (!writes_map || create_map())) {
        v8_set_flags(flags);
        if (writes_map)
            dl_iterate_phdr(redirect_in_v8, NULL);
    }
    if (getenv(NODE_ALONE_VARIABLE))
        restore_environment();
}
