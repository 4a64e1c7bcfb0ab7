/* The source of USDT probes. It puts a uprobe on each that --usdt names, in each process of the
 * title's tree. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/maps.h"
#include "record/kernel/uprobe_links.h"
#include "record/source.h"
#include "record/usdt/first_files.h"
#include "record/usdt/hits.h"
#include "symbols/binary/address_space.h"
#include "symbols/binary/binary_set.h"

#define LISTED_NAME_LIMIT 24

/* A file of code that has been looked at. Uprobes belong to its inode. */
typedef struct ProbedFile {
    int fd; /* -1 if it has none of the probes */
    GArray *notes;
    GArray *places;
} ProbedFile;

typedef struct Watched {
    Process *process; /* counted; NULL until the registry has the launched root */
    uint64_t version; /* changes with its mappings */
    int leader_changes;
    UprobeLinks *links;
    GHashTable *covered; /* of ProbedFile */
} Watched;

typedef struct UsdtSource {
    Session *session;
    GArray *requests;
    struct KernelControl *control;
    BinarySet *binaries;
    GHashTable *files;   /* by device and inode */
    GHashTable *watched; /* by pid */
} UsdtSource;

static void free_file(void *data)
{
    ProbedFile *file = data;
    close(file->fd);
    g_array_unref(file->notes);
    g_array_unref(file->places);
    g_free(file);
}

static void free_watched(void *data)
{
    Watched *watched = data;
    uprobe_links_free(watched->links);
    g_hash_table_unref(watched->covered);
    g_clear_pointer(&watched->process, process_unref);
    g_free(watched);
}

/* Ends come first, so that one probe can end an event and begin the next. */
static GArray *find_uses(UsdtSource *source, const UsdtNote *note, int file_fd,
                         struct UsdtOperands *operands)
{
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(UsdtUse));
    FOR_EACH (UsdtRequest, request, source->requests) {
        if (!g_pattern_match_simple(request->pattern, note->name))
            continue;
        request->is_found = true;
        UsdtUse use = {request, note, file_fd};
        g_array_insert_val(uses, request->role == USDT_END ? 0 : uses->len, use);
        for (size_t i = 0; request->types && request->types[i]; i++)
            operands->list[i].flags |= request->types[i] == 's' ? USDT_IS_TEXT : 0;
    }
    return uses;
}

static void choose_places(UsdtSource *source, ProbedFile *file)
{
    FOR_EACH (const UsdtNote, note, file->notes) {
        struct UsdtOperands operands = note->operands;
        g_autoptr(GArray) uses = find_uses(source, note, file->fd, &operands);
        if (uses->len == 0)
            continue;
        int site = usdt_hits_add_site(source->session->usdt, g_steal_pointer(&uses));
        if (site < 0) {
            builder_warn(source->session->builder,
                         "--usdt names over %d places in the code, so some are not recorded; name "
                         "fewer probes.",
                         USDT_SITE_LIMIT);
            return;
        }
        source->control->usdt_sites[site] = operands;
        UprobePlace place = {note->file_offset, note->semaphore_offset, site};
        g_array_append_val(file->places, place);
    }
}

static ProbedFile *find_file(UsdtSource *source, const Binary *binary)
{
    g_autofree char *key = g_strdup_printf("%lu %lu", binary->status.st_dev, binary->status.st_ino);
    ProbedFile *file = g_hash_table_lookup(source->files, key);
    if (file)
        return file;
    file = g_new(ProbedFile, 1);
    *file = (ProbedFile){fcntl(binary->fd, F_DUPFD_CLOEXEC, 0), usdt_notes_read(binary->fd),
                         g_array_new(FALSE, FALSE, sizeof(UprobePlace))};
    choose_places(source, file);
    if (file->places->len == 0) {
        close(file->fd);
        file->fd = -1;
    }
    g_hash_table_insert(source->files, g_steal_pointer(&key), file);
    return file;
}

/* Returns whether that put probes into the process. */
static bool cover(UsdtSource *source, Watched *watched, const Binary *binary)
{
    ProbedFile *file = binary && binary->fd >= 0 ? find_file(source, binary) : NULL;
    if (!file || file->fd < 0 || !g_hash_table_add(watched->covered, file))
        return false;
    int failure = uprobe_links_add(watched->links, file->fd,
                                   (const UprobePlace *)file->places->data, file->places->len);
    if (failure)
        builder_warn(source->session->builder,
                     "The USDT probes of %s are not recorded, since the kernel refused a uprobe "
                     "(%s); before Linux 6.6, record as root.",
                     binary->path, g_strerror(failure));
    return !failure;
}

static void cover_mappings(UsdtSource *source, Watched *watched, pid_t pid, bool is_late)
{
    g_autoptr(GArray) regions = maps_read(pid);
    FOR_EACH (const Region, region, regions) {
        MappedFile mapped = {region->range, clock_now_ns(), region->inode, "", region->path};
        if (region->is_code && region->inode &&
            cover(source, watched, binary_set_open(source->binaries, pid, &mapped)) && is_late)
            builder_warn(source->session->builder,
                         "The first hits of the USDT probes in %s may be missing, since a process "
                         "had the file for some milliseconds before they were in place.",
                         region->path);
    }
}

static Watched *watch(UsdtSource *source, pid_t pid)
{
    Watched *watched = g_new(Watched, 1);
    int program_fd = privileges_fd(source->session->privileges, HELPER_USDT_PROGRAM, 0);
    *watched = (Watched){.links = uprobe_links_new(program_fd, pid),
                         .covered = g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(source->watched, GINT_TO_POINTER(pid), watched);
    return watched;
}

static void follow(UsdtSource *source, Process *process)
{
    pid_t pid = process->row.pid;
    Watched *watched = g_hash_table_lookup(source->watched, GINT_TO_POINTER(pid));
    if (!watched || (watched->process && watched->process != process))
        watched = watch(source, pid);
    if (!watched->process)
        watched->process = g_rc_box_acquire(process);
    if (watched->leader_changes != process->leader_changes) {
        watched->leader_changes = process->leader_changes;
        uprobe_links_clear(watched->links);
        g_hash_table_remove_all(watched->covered);
        watched->version = 0;
    }
    const AddressSpace *space = process_code_space(process->code);
    uint64_t version = (space->version << 24 ^ space->mappings->len) + 1;
    if (version != watched->version)
        cover_mappings(source, watched, pid, true);
    watched->version = version;
}

static gboolean has_ended(void *pid G_GNUC_UNUSED, void *watched, void *context G_GNUC_UNUSED)
{
    const Process *process = ((const Watched *)watched)->process;
    return process && process->row.end_ns;
}

static bool drain(void *state, int64_t watermark_ns G_GNUC_UNUSED)
{
    UsdtSource *source = state;
    FOR_EACH_VALUE (Process, process, source->session->builder->registry->processes) {
        if (process->in_tree && process->code && !process->held && !process->row.end_ns)
            follow(source, process);
    }
    g_hash_table_foreach_remove(source->watched, has_ended, NULL);
    usdt_hits_retire_threads(source->session->usdt, 0);
    return false;
}

/* A uprobe can be put into a file that a process has yet to map, so a launch misses no hit. */
static void cover_launch(UsdtSource *source)
{
    Watched *watched = watch(source, source->session->root_pid);
    g_auto(GStrv) paths = command_first_files(source->session->options->command[0]);
    for (char **path = paths; *path; path++) {
        g_autoptr(Binary) binary = binary_open(*path);
        cover(source, watched, binary);
    }
}

static bool start(void *state, Session *session, GError **error)
{
    UsdtSource *source = state;
    void *control = mmap(NULL, sizeof(struct KernelControl), PROT_READ | PROT_WRITE, MAP_SHARED,
                         privileges_fd(session->privileges, HELPER_CONTROL, 0), 0);
    if (control == MAP_FAILED)
        return error_set(error, "cannot map the kernel's buffers: %s; raise \"ulimit -v\"",
                         g_strerror(errno));
    *source = (UsdtSource){session,
                           usdt_requests_parse(session->options->usdt_probes, NULL),
                           control,
                           binary_set_new(),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file),
                           g_hash_table_new_full(NULL, NULL, NULL, free_watched)};
    binary_set_tell_copies_apart(source->binaries);
    session->usdt = usdt_hits_new(session);
    if (session->from_launch) {
        cover_launch(source);
        return true;
    }
    g_autoptr(GArray) pids = procfs_tree(session->root_pid, session->adopter_pid);
    FOR_EACH (const pid_t, pid, pids)
        cover_mappings(source, watch(source, *pid), *pid, false);
    return true;
}

static void warn_of_absent_probes(const UsdtSource *source)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_VALUE (const ProbedFile, file, source->files) {
        FOR_EACH (const UsdtNote, note, file->notes)
            g_hash_table_add(names, note->name);
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    g_autoptr(GString) list = g_string_new(sorted ? "" : "none");
    int count = 0;
    for (const GList *name = sorted; name && count <= LISTED_NAME_LIMIT; name = name->next, count++)
        g_string_append_printf(list, "%s%s", count ? ", " : "",
                               count < LISTED_NAME_LIMIT ? (const char *)name->data : "and more");
    FOR_EACH (const UsdtRequest, request, source->requests) {
        if (!request->is_found)
            builder_warn(source->session->builder, "The title has no USDT probe %s; it has %s.",
                         request->pattern, list->str);
    }
}

/* After the title's source, whose stop stores the hits that were waiting. */
static void stop(void *state, int64_t end_ns G_GNUC_UNUSED)
{
    UsdtSource *source = state;
    g_hash_table_unref(source->watched);
    warn_of_absent_probes(source);
    g_clear_pointer(&source->session->usdt, usdt_hits_free);
    g_hash_table_unref(source->files);
    binary_set_free(source->binaries);
    munmap(source->control, sizeof *source->control);
    g_array_unref(source->requests);
}

static bool prepare(const Session *session, GError **error)
{
    const Privileges *privileges = session->privileges;
    g_autoptr(GArray) requests = usdt_requests_parse(session->options->usdt_probes, error);
    return requests && (privileges->access == ACCESS_BPF ||
                        error_set(error, "--usdt needs BPF; use sudo or --elevate, and no lower "
                                         "--access"));
}

static bool is_wanted(const Session *session)
{
    return session->options->usdt_probes;
}

const Source usdt_source = {.state_bytes = sizeof(UsdtSource),
                            .is_wanted = is_wanted,
                            .prepare = prepare,
                            .start = start,
                            .drain = drain,
                            .stop = stop};
