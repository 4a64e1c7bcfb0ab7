#include "convert/descriptor_vfs.h"

#include <errno.h>
#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct DescriptorFile {
    sqlite3_file base;
    int fd;
} DescriptorFile;

static sqlite3_vfs *default_vfs;

static int fd_of(sqlite3_file *file)
{
    return ((DescriptorFile *)file)->fd;
}

static int read_file(sqlite3_file *file, void *bytes, int size_bytes, sqlite3_int64 offset)
{
    ssize_t done = pread(fd_of(file), bytes, size_bytes, offset);
    if (done < 0)
        return SQLITE_IOERR_READ;
    memset((char *)bytes + done, 0, size_bytes - done);
    return done == size_bytes ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *file, const void *bytes, int size_bytes, sqlite3_int64 offset)
{
    ssize_t done = pwrite(fd_of(file), bytes, size_bytes, offset);
    if (done == size_bytes)
        return SQLITE_OK;
    return done >= 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size_bytes)
{
    return ftruncate(fd_of(file), size_bytes) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int sync_file(sqlite3_file *file, G_GNUC_UNUSED int flags)
{
    return fdatasync(fd_of(file)) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size_bytes)
{
    struct stat status;
    if (fstat(fd_of(file), &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size_bytes = status.st_size;
    return SQLITE_OK;
}

/* Closes the file, and gives SQLite's defaults for the sector size and the device's traits. */
static int return_zero(G_GNUC_UNUSED sqlite3_file *file)
{
    return 0;
}

static int skip_lock(G_GNUC_UNUSED sqlite3_file *file, G_GNUC_UNUSED int level)
{
    return SQLITE_OK;
}

static int check_lock(G_GNUC_UNUSED sqlite3_file *file, int *is_locked)
{
    *is_locked = false;
    return SQLITE_OK;
}

static int control_file(G_GNUC_UNUSED sqlite3_file *file, G_GNUC_UNUSED int operation,
                        G_GNUC_UNUSED void *argument)
{
    return SQLITE_NOTFOUND;
}

static int open_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, sqlite3_file *file,
                     int flags, int *given_flags)
{
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = return_zero,
                                               .xRead = read_file,
                                               .xWrite = write_file,
                                               .xTruncate = truncate_file,
                                               .xSync = sync_file,
                                               .xFileSize = measure_file,
                                               .xLock = skip_lock,
                                               .xUnlock = skip_lock,
                                               .xCheckReservedLock = check_lock,
                                               .xFileControl = control_file,
                                               .xSectorSize = return_zero,
                                               .xDeviceCharacteristics = return_zero};
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return default_vfs->xOpen(default_vfs, name, file, flags, given_flags);
    *(DescriptorFile *)file = (DescriptorFile){{&methods}, sqlite3_uri_int64(name, "fd", -1)};
    if (given_flags)
        *given_flags = flags;
    return SQLITE_OK;
}

char *descriptor_vfs_uri(int fd)
{
    static sqlite3_vfs vfs;
    sqlite3_config(SQLITE_CONFIG_URI, 1);
    default_vfs = sqlite3_vfs_find(NULL);
    vfs = *default_vfs;
    vfs.zName = "descriptor";
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, false);
    /* SQLite looks for a journal beside the path, and nobody can put one in /proc. */
    return g_strdup_printf("file:/proc/export?vfs=descriptor&fd=%d", fd);
}
