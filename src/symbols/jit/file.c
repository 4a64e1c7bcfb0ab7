#include "symbols/jit/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/duration.h"
#include "os/procfs.h"
#include "symbols/binary/elf_file.h"

/* Files' times come from a coarse clock, and a process's start is counted in ticks. */
#define CLOCK_SLACK_NS (20 * MILLISECOND_NS)

/* A file may be seen before it has a FILE, so the first few fills look for one. */
#define SEARCH_LIMIT 4
#define STREAM_LIMIT 1024

/* What the `_lock` of glibc's FILE points to. */
typedef struct StreamLock {
    int word;
    int count;
    uint64_t holder;
} StreamLock;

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

JitOwner jit_owner_of(pid_t pid, int64_t alive_since_ns)
{
    int64_t own_pid = thread_status(pid, "NSpid");
    int64_t user = thread_status(pid, "Uid");
    return (JitOwner){pid, own_pid < 0 ? pid : (pid_t)own_pid, user < 0 ? getuid() : (uid_t)user,
                      g_get_real_time() * MICROSECOND_NS -
                          process_age_ns(pid, clock_now_ns() - alive_since_ns)};
}

static int64_t modified_real_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec;
}

bool jit_owner_wrote(const JitOwner *owner, const struct stat *status)
{
    return S_ISREG(status->st_mode) && (status->st_uid == owner->user || status->st_uid == 0) &&
           modified_real_ns(status) >= owner->started_real_ns - CLOCK_SLACK_NS;
}

/* Takes `path_fd`, an O_PATH descriptor, so that no device or pipe is ever opened. */
static JitFile *adopt(const JitOwner *owner, int path_fd)
{
    if (path_fd < 0)
        return NULL;
    struct stat status;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", path_fd);
    bool is_owners = fstat(path_fd, &status) == 0 && jit_owner_wrote(owner, &status);
    int fd = is_owners ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    close(path_fd);
    if (fd < 0)
        return NULL;
    JitFile *file = g_new(JitFile, 1);
    *file = (JitFile){.owner = *owner, .fd = fd, .bytes = g_byte_array_new()};
    return file;
}

JitFile *jit_file_open(const JitOwner *owner, int folder_fd, const char *path)
{
    return adopt(owner, openat(folder_fd, path, O_PATH | O_CLOEXEC | O_NOFOLLOW));
}

JitFile *jit_file_find(const JitOwner *owner, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", owner->pid);
    g_autofree char *deleted = g_strconcat(name, " (deleted)", NULL);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    const char *number;
    for (int i = 0; descriptors && i < STREAM_LIMIT && (number = g_dir_read_name(descriptors));
         i++) {
        g_autofree char *path = g_build_filename(folder, number, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        const char *slash = target ? strrchr(target, '/') : NULL;
        if (slash && (g_str_equal(slash + 1, name) || g_str_equal(slash + 1, deleted)))
            return adopt(owner, open(path, O_PATH | O_CLOEXEC));
    }
    return NULL;
}

void jit_file_free(JitFile *file)
{
    if (!file)
        return;
    close(file->fd);
    g_byte_array_unref(file->bytes);
    g_free(file);
}

/* The address of glibc's list of open streams; or 0. */
static uint64_t find_stream_list(const AddressSpace *space)
{
    FOR_EACH (const Mapping, mapping, space->mappings) {
        const Binary *binary = mapping->binary;
        if (!binary || binary->fd < 0 || !strstr(binary->path, "/libc.so.6"))
            continue;
        g_autoptr(Elf) elf = elf_file_read(binary->fd);
        uint64_t address, start = mapping->range.start;
        if (elf && elf_file_find_symbol(elf, ".dynsym", "_IO_list_all", &address))
            return address + start - mapping_link_address(mapping, start);
    }
    return 0;
}

static bool owner_has_file_as(const JitFile *file, int number, const struct stat *status)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", file->owner.pid, number);
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

// NOLINTBEGIN(misc-non-copyable-objects,cert-fio38-c): each FILE is a copy of another process's

static uint64_t find_stream(const JitFile *file, const AddressSpace *space,
                            const struct stat *status)
{
    pid_t pid = file->owner.pid;
    uint64_t address = 0;
    process_read_memory(pid, find_stream_list(space), &address, sizeof address);
    FILE stream;
    for (int i = 0; i < STREAM_LIMIT && process_read_memory(pid, address, &stream, sizeof stream);
         i++) {
        if (owner_has_file_as(file, stream._fileno, status))
            return address;
        address = (uintptr_t)stream._chain;
    }
    return 0;
}

/* The buffer follows the file's end if the stream was seen unlocked between two readings of the
 * same size. Returns how many bytes it has put into `room`. */
static size_t read_unflushed(const JitFile *file, const struct stat *status, uint8_t *room,
                             size_t limit_bytes)
{
    pid_t pid = file->owner.pid;
    uint64_t known_bytes = file->offset - status->st_size;
    FILE stream;
    StreamLock lock;
    if (!process_read_memory(pid, file->stream, &stream, sizeof stream) ||
        !process_read_memory(pid, (uintptr_t)stream._lock, &lock, sizeof lock) || lock.holder ||
        !process_read_memory(pid, file->stream, &stream, sizeof stream))
        return 0;
    uint64_t start = (uintptr_t)stream._IO_write_base + known_bytes;
    uint64_t end = (uintptr_t)stream._IO_write_ptr;
    size_t size_bytes = MIN(end - start, limit_bytes);
    struct stat later;
    return start < end && process_read_memory(pid, start, room, size_bytes) &&
                   owner_has_file_as(file, stream._fileno, status) &&
                   fstat(file->fd, &later) == 0 && later.st_size == status->st_size
               ? size_bytes
               : 0;
}

// NOLINTEND(misc-non-copyable-objects,cert-fio38-c)

void jit_file_fill(JitFile *file, const AddressSpace *space, size_t limit_bytes)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return;
    if (space && !file->stream && file->search_count < SEARCH_LIMIT) {
        file->search_count++;
        file->stream = find_stream(file, space, &status);
    }
    GByteArray *bytes = file->bytes;
    size_t kept_bytes = file->unread.size_bytes;
    g_byte_array_remove_range(bytes, 0, bytes->len - kept_bytes);
    g_byte_array_set_size(bytes, kept_bytes + limit_bytes);
    uint8_t *room = bytes->data + kept_bytes;

    size_t added_bytes = 0;
    if (file->offset < (uint64_t)status.st_size) {
        ssize_t count = pread(file->fd, room, MIN(status.st_size - file->offset, limit_bytes),
                              (off_t)file->offset);
        added_bytes = MAX(count, 0);
        file->offset += added_bytes;
        file->modified_ns =
            modified_real_ns(&status) - g_get_real_time() * MICROSECOND_NS + clock_now_ns();
    }
    if (file->stream && file->offset >= (uint64_t)status.st_size) {
        size_t count = read_unflushed(file, &status, room + added_bytes, limit_bytes - added_bytes);
        added_bytes += count;
        file->offset += count;
    }
    if (added_bytes) {
        size_t count = MIN(added_bytes, sizeof file->last_bytes);
        size_t older_count = sizeof file->last_bytes - count;
        memmove(file->last_bytes, file->last_bytes + count, older_count);
        memcpy(file->last_bytes + older_count, room + added_bytes - count, count);
    }
    g_byte_array_set_size(bytes, kept_bytes + added_bytes);
    file->unread = (Bytes){bytes->data, bytes->len};
    file->has_more = added_bytes == limit_bytes;
}

void jit_file_follow_rewrite(JitFile *file)
{
    uint8_t found[sizeof file->last_bytes];
    size_t count = MIN(file->offset, sizeof found);
    ssize_t found_count = pread(file->fd, found, count, (off_t)(file->offset - count));
    bool is_same = found_count == (ssize_t)count
                       ? memcmp(found, file->last_bytes + sizeof found - count, count) == 0
                       : file->stream != 0;
    if (!is_same)
        file->offset = file->unread.size_bytes = 0;
}
