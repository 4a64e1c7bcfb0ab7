#include "target/runtime/rendezvous.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/title_memory.h"
#include "target/runtime/process.h"

static const char hexadecimal[] = "0123456789abcdef";
static const TitleSegment *segment; /* NULL if the doorbell is in the folder */

static char *put_digits(char *text, uint64_t value, int digits)
{
    while (digits-- > 0)
        *text++ = hexadecimal[value >> 4 * digits & 15];
    return text;
}

/* On a bad digit it returns 0, and leaves `*text` there. */
static uint64_t take_digits(const char **text, int digits)
{
    uint64_t value = 0;
    for (; digits > 0; digits--, ++*text) {
        const char *digit = memchr(hexadecimal, **text, sizeof hexadecimal - 1);
        if (!digit)
            return 0;
        value = value << 4 | (uint64_t)(digit - hexadecimal);
    }
    return value;
}

uint64_t token_parse(const char *text)
{
    return take_digits(&text, TITLE_TOKEN_DIGITS);
}

/* Reads the shared folder without allocating. */
typedef struct Folder {
    int fd;
    ssize_t size;
    ssize_t position;
    _Alignas(struct dirent64) char entries[1024];
} Folder;

static bool folder_open(Folder *folder)
{
    folder->size = folder->position = 0;
    folder->fd = open(TITLE_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder->fd >= 0;
}

static const char *folder_next(Folder *folder, const char *prefix)
{
    for (;;) {
        if (folder->position == folder->size) {
            folder->position = 0;
            folder->size = getdents64(folder->fd, folder->entries, sizeof folder->entries);
            if (folder->size <= 0)
                return NULL;
        }
        const struct dirent64 *entry = (const void *)(folder->entries + folder->position);
        folder->position += entry->d_reclen;
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            return entry->d_name;
    }
}

/* Whoever can shorten a doorbell can crash those who have it mapped. */
static bool is_own_doorbell(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH)) && status->st_nlink == 1 &&
           status->st_size == sizeof(TitleDoorbell);
}

static const TitleDoorbell *doorbell_open(int folder_fd, const char *name)
{
    struct stat status;
    if (!process_stat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !is_own_doorbell(&status))
        return NULL;
    int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *doorbell = MAP_FAILED;
    if (process_stat(fd, "", &status, AT_EMPTY_PATH) && is_own_doorbell(&status))
        doorbell = mmap(NULL, sizeof(TitleDoorbell), PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return doorbell == MAP_FAILED ? NULL : doorbell;
}

static const TitleDoorbell *doorbell_create(int folder_fd)
{
    char name[sizeof TITLE_DOORBELL_PREFIX + TITLE_TOKEN_DIGITS] = TITLE_DOORBELL_PREFIX;
    uint64_t random = title_ticks(TITLE_CLOCK_MONOTONIC);
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    put_digits(name + strlen(name), random, TITLE_TOKEN_DIGITS);

    TitleDoorbell contents = {.magic = TITLE_MAGIC};
    if (!process_may_size_file(sizeof contents))
        return NULL;
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    bool written = fchmod(fd, 0600) == 0 && write(fd, &contents, sizeof contents) > 0;
    close(fd);
    const TitleDoorbell *doorbell = written ? doorbell_open(folder_fd, name) : NULL;
    if (!doorbell)
        unlinkat(folder_fd, name, 0);
    return doorbell;
}

static const TitleDoorbell *doorbell_in_folder(void)
{
    Folder folder;
    if (!folder_open(&folder))
        return NULL;
    const TitleDoorbell *doorbell = NULL;
    for (const char *name; !doorbell && (name = folder_next(&folder, TITLE_DOORBELL_PREFIX));)
        doorbell = doorbell_open(folder.fd, name);
    if (!doorbell)
        doorbell = doorbell_create(folder.fd);
    close(folder.fd);
    return doorbell;
}

/* Marked for removal at once, so that it goes with the last process that has it. */
static const TitleDoorbell *doorbell_in_segment(void)
{
    int id = shmget(IPC_PRIVATE, TITLE_SEGMENT_BYTES, 0600);
    if (id < 0)
        return NULL;
    TitleSegment *made = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)made == -1)
        return NULL;
    made->doorbell.magic = TITLE_MAGIC;
    segment = made;
    return &made->doorbell;
}

const uint64_t *doorbell_map(void)
{
    const TitleDoorbell *doorbell = doorbell_in_folder();
    doorbell = doorbell ? doorbell : doorbell_in_segment();
    return doorbell ? &doorbell->generation : NULL;
}

static bool is_trusted(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

/* Returns 0, or errno. */
static int connect_to(int fd, const TitleListing *listing, bool in_folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *end = in_folder ? stpcpy(address.sun_path, TITLE_FOLDER "/") : address.sun_path + 1;
    end = put_digits(stpcpy(end, TITLE_SOCKET_PREFIX), listing->token, TITLE_TOKEN_DIGITS);
    uint32_t fields[] = {listing->version, listing->memory_mb, listing->pid_namespace,
                         listing->root_pid};
    for (size_t index = 0; in_folder && index < sizeof fields / sizeof *fields; index++)
        end = put_digits(end, fields[index], TITLE_FIELD_DIGITS);
    return connect(fd, &address, (socklen_t)(end - (char *)&address)) == 0 ? 0 : errno;
}

bool recorder_connect(Recorder *recorder, const TitleListing *listing)
{
    *recorder = (Recorder){.listing = *listing};
    recorder->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (recorder->fd < 0)
        return true;
    int error = listing->version ? connect_to(recorder->fd, listing, true) : ENOENT;
    if (error && error != EAGAIN)
        error = connect_to(recorder->fd, listing, false);

    struct ucred peer;
    socklen_t size = sizeof peer;
    if (!error && getsockopt(recorder->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        is_trusted(peer.uid)) {
        recorder->pid = peer.pid;
        return true;
    }
    recorder_disconnect(recorder);
    return error == EAGAIN;
}

void recorder_disconnect(Recorder *recorder)
{
    if (recorder->fd >= 0)
        close(recorder->fd);
    recorder->fd = -1;
}

bool recorder_greet(const Recorder *recorder, const TitleHello *hello, int memory_fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory_fd)] = {0};
    struct iovec data = {(void *)hello, sizeof *hello};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    if (memory_fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof memory_fd);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &memory_fd, sizeof memory_fd);
    }
    return recorder->fd >= 0 && sendmsg(recorder->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static bool is_own_pid_namespace(uint32_t inode)
{
    struct stat status;
    return process_stat(AT_FDCWD, "/proc/self/ns/pid", &status, 0) && status.st_ino == inode;
}

bool recorder_names_this_process(const Recorder *recorder)
{
    return recorder->listing.root_pid == (uint32_t)getpid() &&
           is_own_pid_namespace(recorder->listing.pid_namespace);
}

static TitleListing listing_parse(const char *name)
{
    TitleListing listing;
    name += strlen(TITLE_SOCKET_PREFIX);
    listing.token = take_digits(&name, TITLE_TOKEN_DIGITS);
    listing.version = take_digits(&name, TITLE_FIELD_DIGITS);
    listing.memory_mb = take_digits(&name, TITLE_FIELD_DIGITS);
    listing.pid_namespace = take_digits(&name, TITLE_FIELD_DIGITS);
    listing.root_pid = take_digits(&name, TITLE_FIELD_DIGITS);
    return listing;
}

static void find_in_folder(Recorders *recorders)
{
    Folder folder;
    if (!folder_open(&folder))
        return;
    const char *name;
    while (recorders->count < RECORDER_LIMIT &&
           (name = folder_next(&folder, TITLE_SOCKET_PREFIX))) {
        TitleListing listing = listing_parse(name);
        struct stat status;
        if (!listing.token || !process_stat(folder.fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISSOCK(status.st_mode) || !is_trusted(status.st_uid))
            continue;
        if (recorders->count > 0 && listing.token == recorders->items[0].listing.token)
            recorders->items[0].listing = listing;
        else if (recorder_connect(&recorders->items[recorders->count], &listing))
            recorders->count++;
    }
    close(folder.fd);
}

static void add_if_new(Recorders *recorders, TitleListing listing)
{
    for (int index = 0; index < recorders->count; index++) {
        if (recorders->items[index].listing.token == listing.token)
            return;
    }
    if (listing.token && recorders->count < RECORDER_LIMIT)
        recorders->count += recorder_connect(&recorders->items[recorders->count], &listing);
}

void recorders_find(Recorders *recorders, const TitleListing *expected)
{
    recorders->count = expected->token && recorder_connect(&recorders->items[0], expected);
    find_in_folder(recorders);
    for (int index = 0; segment && index < TITLE_SEGMENT_LISTING_COUNT; index++)
        add_if_new(recorders, segment->listings[index]);
}

void recorders_disconnect(Recorders *recorders)
{
    for (int index = 0; index < recorders->count; index++)
        recorder_disconnect(&recorders->items[index]);
}
