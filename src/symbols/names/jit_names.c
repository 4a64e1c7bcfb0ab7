#include "symbols/names/jit_names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/duration.h"
#include "os/procfs.h"
#include "symbols/binary/ranges.h"

/* About 50 MB of names and nodes. */
#define SYMBOL_LIMIT 400000
#define LINE_LIMIT_BYTES 4096

/* Files' times come from a coarse clock, and a process's start is counted in ticks. */
#define CLOCK_SLACK_NS (20 * MILLISECOND_NS)

typedef struct JitSymbol {
    AddressRange range;
    const char *name;
} JitSymbol;

typedef struct JitNames {
    NameSource source;
    /* Anyone can write to /tmp, and pids are reused: these fields identify the process's map. */
    int folder_fd;
    pid_t own_pid;
    uid_t user;
    int64_t started_real_ns;

    FILE *map;
    GTree *symbols; /* of JitSymbol, without overlap */
    GStringChunk *text;
    size_t line_count;
} JitNames;

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    const AddressRange *a = left;
    const AddressRange *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static void open_map(JitNames *names)
{
    g_autofree char *name = g_strdup_printf("perf-%d.map", names->own_pid);
    int fd = openat(names->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_uid == names->user || status.st_uid == 0) &&
        status.st_mtim.tv_sec * SECOND_NS + status.st_mtim.tv_nsec >=
            names->started_real_ns - CLOCK_SLACK_NS)
        names->map = fdopen(fd, "r");
    else
        close(fd);
}

/* "START SIZE name", in hexadecimal. Later code replaces what was at its addresses. */
static void add_line(JitNames *names, char *line)
{
    uint64_t start;
    uint64_t size_bytes;
    int name_at = 0;
    if (sscanf(line, "%" SCNx64 " %" SCNx64 " %n", &start, &size_bytes, &name_at) != 2 ||
        start + size_bytes <= start || !line[name_at])
        return;
    JitSymbol *symbol = g_new(JitSymbol, 1);
    *symbol = (JitSymbol){{start, start + size_bytes},
                          g_string_chunk_insert(names->text, g_strchomp(line + name_at))};
    while (g_tree_remove(names->symbols, symbol))
        continue;
    g_tree_insert(names->symbols, symbol, symbol);
}

static void refresh(NameSource *source, bool is_last)
{
    JitNames *names = (JitNames *)source;
    if (!names->map)
        open_map(names);
    char line[LINE_LIMIT_BYTES];
    while (names->map && names->line_count < SYMBOL_LIMIT && fgets(line, sizeof line, names->map)) {
        if (feof(names->map) && !is_last) {
            /* The rest of this line has yet to be written. */
            fseek(names->map, -(long)strlen(line), SEEK_CUR);
            break;
        }
        names->line_count++;
        add_line(names, line);
    }
    if (names->map)
        clearerr(names->map);

    source->quality.has_symbols = g_tree_nnodes(names->symbols) > 0;
    g_clear_pointer(&source->quality.problem, g_free);
    if (!source->quality.has_symbols)
        name_source_set_problem(
            source, "generated code has no names; have the program write /tmp/perf-%d.map",
            names->own_pid);
    else if (names->line_count == SYMBOL_LIMIT)
        name_source_set_problem(
            source,
            "only the first %d lines of /tmp/perf-%d.map were read; record a younger process",
            SYMBOL_LIMIT, names->own_pid);
}

static bool describe(NameSource *source, uint64_t address, CodeLocations *places)
{
    JitNames *names = (JitNames *)source;
    const JitSymbol *symbol = g_tree_lookup(names->symbols, &(AddressRange){address, address + 1});
    const char *name = symbol ? symbol->name : JIT_PATH;
    code_locations_add(places, &(CodeLocation){.name = name, .signature = name});
    return symbol != NULL;
}

static void clear(NameSource *source)
{
    JitNames *names = (JitNames *)source;
    if (names->folder_fd >= 0)
        close(names->folder_fd);
    g_clear_pointer(&names->map, fclose);
    g_tree_unref(names->symbols);
    g_string_chunk_free(names->text);
}

static int64_t process_age_ns(pid_t pid, int64_t otherwise)
{
    ProcStat stat;
    if (!procfs_stat(pid, pid, &stat))
        return otherwise;
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec -
           (int64_t)stat.birth_ticks * (SECOND_NS / sysconf(_SC_CLK_TCK));
}

NameSource *jit_names_new(pid_t pid, int64_t alive_since_ns)
{
    JitNames *names = g_new0(JitNames, 1);
    names->source = (NameSource){.describe = describe, .refresh = refresh, .clear = clear};
    names->symbols = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    names->text = g_string_chunk_new(4096);

    g_autofree char *folder = g_strdup_printf("/proc/%d/root/tmp", pid);
    names->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (names->folder_fd < 0)
        names->folder_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int64_t own_pid = thread_status(pid, "NSpid");
    int64_t user = thread_status(pid, "Uid");
    names->own_pid = own_pid < 0 ? pid : (pid_t)own_pid;
    names->user = user < 0 ? getuid() : (uid_t)user;
    names->started_real_ns =
        g_get_real_time() * MICROSECOND_NS - process_age_ns(pid, clock_now_ns() - alive_since_ns);
    return &names->source;
}
