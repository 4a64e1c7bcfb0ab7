#include "instrument/patch/target.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "instrument/patch/tracee.h"
#include "symbols/binary/elf_file.h"

#define EXEC_REST_US 500
#define REREAD_LIMIT 3

static void free_library(void *library)
{
    g_free(((Library *)library)->file.path);
    g_free(library);
}

static pid_t find_live_thread(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (pid_t, tid, tids)
        if (!thread_has_exited(*tid))
            return *tid;
    return pid;
}

static void read_auxiliary_vector(Target *target)
{
    size_t size_bytes;
    g_autofree Elf64_auxv_t *entries = (void *)procfs_read(target->live_tid, "auxv", &size_bytes);
    for (size_t i = 0; i < size_bytes / sizeof *entries; i++) {
        if (entries[i].a_type == AT_BASE)
            target->loader_address = entries[i].a_un.a_val;
        if (entries[i].a_type == AT_ENTRY)
            target->entry_address = entries[i].a_un.a_val;
    }
}

/* In the middle of an exec, the new memory has no program and no auxiliary vector yet. The kernel
 * notes the program's size last. */
static void wait_out_exec(pid_t tid)
{
    int64_t deadline_ns = clock_now_ns() + EXEC_PATIENCE_NS;
    while (thread_status(tid, "VmExe") == 0 && clock_now_ns() < deadline_ns)
        g_usleep(EXEC_REST_US);
}

/* Returns a descriptor, or minus an errno. The thread that was chosen may end, or call exec. */
static int open_memory(pid_t pid, pid_t *tid)
{
    for (;;) {
        *tid = find_live_thread(pid);
        g_autofree char *path = g_strdup_printf("/proc/%d/mem", *tid);
        int fd = open(path, O_RDWR | O_CLOEXEC);
        int failure = errno;
        if (fd >= 0)
            return fd;
        if (process_is_exiting(pid))
            return -ESRCH;
        if (failure != ESRCH && failure != ENOENT && !thread_has_exited(*tid))
            return -failure;
        g_usleep(EXEC_REST_US);
    }
}

Target *target_open(pid_t pid, BinarySet *binaries, GError **error)
{
    pid_t tid;
    int fd = open_memory(pid, &tid);
    if (fd < 0) {
        tracee_explain_refusal(pid, tid, -fd, error);
        return NULL;
    }
    Target *target = g_new(Target, 1);
    *target = (Target){.pid = pid,
                       .live_tid = tid,
                       .memory_fd = fd,
                       .binaries = binaries,
                       .regions = g_array_new(FALSE, FALSE, sizeof(Region)),
                       .libraries = g_ptr_array_new_with_free_func(free_library)};
    wait_out_exec(tid);
    read_auxiliary_vector(target);
    target_refresh(target);
    return target;
}

void target_free(Target *target)
{
    close(target->memory_fd);
    g_array_unref(target->regions);
    g_ptr_array_unref(target->libraries);
    g_free(target);
}

void target_read_regions(Target *target)
{
    if (thread_has_exited(target->live_tid))
        target->live_tid = find_live_thread(target->pid);
    GArray *regions = maps_read(target->live_tid);
    /* That thread may have ended just now, as all but one do in an exec. */
    for (int count = 0; !regions->len && count < REREAD_LIMIT; count++) {
        g_array_unref(regions);
        target->live_tid = find_live_thread(target->pid);
        regions = maps_read(target->live_tid);
    }
    bool is_gone = target->regions->len && (!regions->len || !target_is_alive(target));
    g_array_unref(is_gone ? regions : target->regions);
    target->regions = is_gone ? target->regions : regions;
}

static bool library_has_region(const Library *library, const Region *region)
{
    return library->file.inode == region->inode && region->range.start < library->code.end &&
           region->range.end > library->code.start;
}

static Library *open_library(Target *target, const Region *region)
{
    Library library = {.file = {region->range, clock_now_ns(), region->inode, "", region->path},
                       .file_offset = region->file_offset};
    library.binary = binary_set_open(target->binaries, target->live_tid, &library.file);
    if (!library.binary)
        return NULL;
    GArray *segments = library.binary->segments;
    library.code = region->range;
    FOR_EACH (const CodeSegment, segment, segments) {
        uint64_t start = region->range.start + segment->file_offset - region->file_offset;
        if (range_holds(&region->range, start)) {
            library.bias = start - segment->range.start;
            library.code = (AddressRange){
                library.bias + g_array_index(segments, CodeSegment, 0).range.start,
                library.bias + g_array_index(segments, CodeSegment, segments->len - 1).range.end};
            break;
        }
    }
    library.file.path = g_strdup(region->path);
    library.serial = ++target->load_count;
    return g_memdup2(&library, sizeof library);
}

/* Returns the library's index, or -1. */
static int find_library(GPtrArray *libraries, const Region *region)
{
    for (guint i = 0; i < libraries->len; i++)
        if (library_has_region(libraries->pdata[i], region))
            return (int)i;
    return -1;
}

void target_refresh(Target *target)
{
    target_read_regions(target);
    g_autoptr(GPtrArray) before = target->libraries;
    target->libraries = g_ptr_array_new_with_free_func(free_library);
    FOR_EACH (const Region, region, target->regions) {
        if (!region->is_private_code || !region->inode ||
            find_library(target->libraries, region) >= 0)
            continue;
        int known = find_library(before, region);
        Library *library =
            known >= 0 ? g_ptr_array_steal_index(before, known) : open_library(target, region);
        if (library)
            g_ptr_array_insert(target->libraries,
                               range_holds(&library->code, target->entry_address) ? 0 : -1,
                               library);
    }
}

bool target_is_alive(const Target *target)
{
    /* Memory that is gone reads as an empty file; an address that is not mapped is an error. */
    return pread(target->memory_fd, &(char){0}, 1, 0) != 0;
}

size_t target_read_some(const Target *target, uint64_t address, void *bytes, size_t size_bytes)
{
    ssize_t count = pread(target->memory_fd, bytes, size_bytes, (off_t)address);
    return MAX(count, 0);
}

bool target_read(const Target *target, uint64_t address, void *bytes, size_t size_bytes)
{
    return target_read_some(target, address, bytes, size_bytes) == size_bytes;
}

static bool is_traced_here(pid_t tid)
{
    return tid && thread_status(tid, "TracerPid") == gettid();
}

/* A thread of the target that the calling thread traces; or 0. */
static pid_t find_traced_thread(const Target *target)
{
    static __thread pid_t latest;
    if (is_traced_here(latest) && thread_status(latest, "Tgid") == target->pid)
        return latest;
    g_autoptr(GArray) tids = procfs_threads(target->pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (is_traced_here(*tid) && !thread_has_exited(*tid))
            return latest = *tid;
    }
    return 0;
}

/* Under proc_mem.force_override=ptrace, which Linux 7.1 makes the default, read-only pages can be
 * written only through the file of a thread that the writer traces. */
static bool write_as_tracer(const Target *target, uint64_t address, const void *bytes,
                            size_t size_bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", find_traced_thread(target));
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* After an exec, the new file would be another program's. */
    bool is_written = target_is_alive(target) &&
                      pwrite(fd, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes;
    close(fd);
    return is_written;
}

bool target_write(const Target *target, uint64_t address, const void *bytes, size_t size_bytes)
{
    return pwrite(target->memory_fd, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes ||
           write_as_tracer(target, address, bytes, size_bytes);
}

const Library *target_library_at(const Target *target, uint64_t address)
{
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        if (range_holds(&library->code, address))
            return library;
    }
    return NULL;
}

const Library *target_loader(const Target *target)
{
    const Region *first = ranges_find(target->regions, target->loader_address);
    for (guint i = 0; first && i < target->libraries->len; i++) {
        const Library *library = target->libraries->pdata[i];
        if (library->file.inode == first->inode)
            return library;
    }
    return NULL;
}

bool library_is_named(const Library *library, const char *prefix)
{
    const char *slash = strrchr(library->file.path, '/');
    const char *name = slash ? slash + 1 : "";
    return g_str_has_prefix(name + (g_str_has_prefix(name, "memfd:") ? strlen("memfd:") : 0),
                            prefix);
}

const Library *target_library_named(const Target *target, const char *prefix)
{
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        if (library_is_named(library, prefix))
            return library;
    }
    return NULL;
}

const Library *target_libc(const Target *target)
{
    const Library *libc = target_library_named(target, "libc.so.6");
    return libc ? libc : target_library_named(target, "libc-2.");
}

void library_each_export(const Library *library, ExportVisitor *visit, void *context)
{
    g_autoptr(Elf) elf = library ? elf_file_read(library->binary->fd) : NULL;
    ElfSection section = {0};
    if (!elf || !elf_file_find_section(elf, ".dynsym", &section))
        return;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, section.header.sh_link, symbol.st_name);
        uint64_t start = library->bias + symbol.st_value;
        if (name && symbol.st_shndx != SHN_UNDEF)
            visit(name, (AddressRange){start, start + symbol.st_size}, context);
    }
}

typedef struct ExportSearch {
    const char *name;
    AddressRange range;
} ExportSearch;

static void match_export(const char *name, AddressRange range, void *context)
{
    ExportSearch *search = context;
    if (g_str_equal(name, search->name))
        search->range = range;
}

AddressRange library_export(const Library *library, const char *name)
{
    ExportSearch search = {.name = name};
    library_each_export(library, match_export, &search);
    return search.range;
}

char *library_needed(const Library *library, const char *part)
{
    g_autoptr(Elf) elf = elf_file_read(library->binary->fd);
    ElfSection section = {0};
    if (!elf || !elf_file_find_section(elf, ".dynamic", &section))
        return NULL;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED
                               ? elf_strptr(elf, section.header.sh_link, entry.d_un.d_val)
                               : NULL;
        if (name && strstr(name, part))
            return g_strdup(name);
    }
    return NULL;
}
