#include "record/events/listener.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/procfs.h"

#define FOLDER_LIMIT 128
#define CALLER_LIMIT 128
#define ANSWER_PATIENCE_NS (500 * MILLISECOND_NS)
#define STALE_AFTER_S 5 /* a younger socket may be between bind and listen */

typedef struct Folder {
    int fd;
    int socket_fd; /* -1 if the folder takes none */
    dev_t device;
    ino_t inode;
} Folder;

struct TitleListener {
    TitleListing listing;
    char name[80];
    int wake_fd;
    int ready_fd; /* an epoll set of the sockets and the callers */
    int abstract_fd;
    Folder folders[FOLDER_LIMIT];
    int folder_count;
    GQueue callers; /* connections whose hello has not come, oldest first */
    GQueue askers;  /* connections of recorders that wait for this one to yield */
};

/* Marks a listening socket in an epoll event's data. */
#define LISTENS (UINT64_C(1) << 32)

static uint64_t random_token(void)
{
    return ((uint64_t)g_random_int() << 32 | g_random_int()) >> 1 | 1;
}

uint64_t title_listener_token(void)
{
    static uint64_t token;
    if (!token)
        token = random_token();
    return token;
}

static void watch(int epoll_fd, int fd, uint64_t marks)
{
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN, .data.u64 = marks | (uint32_t)fd});
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool read_peer(int fd, struct ucred *peer)
{
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) == 0;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int listen_at(TitleListener *listener, const struct sockaddr_un *address, socklen_t size)
{
    int fd = new_socket();
    if (fd < 0)
        return -1;
    if (bind(fd, address, size) != 0 || listen(fd, SOMAXCONN) != 0) {
        int error = errno;
        close(fd);
        errno = error;
        return -1;
    }
    watch(listener->ready_fd, fd, LISTENS);
    return fd;
}

static struct sockaddr_un address_in(const Folder *folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder->fd, name);
    return address;
}

static void each_entry(const Folder *folder, const char *prefix,
                       void (*visit)(const Folder *, const char *name, void *context),
                       void *context)
{
    int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (g_str_has_prefix(entry->d_name, prefix))
            visit(folder, entry->d_name, context);
    }
    closedir(entries);
}

/* Pins an entry without opening it or following it, since any user may have put it there. */
static int pin_entry(const Folder *folder, const char *name, struct stat *status, char path[32])
{
    int fd = openat(folder->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status) != 0)
        *status = (struct stat){0};
    g_snprintf(path, 32, "/proc/self/fd/%d", fd);
    return fd;
}

static void ring_doorbell(const Folder *folder, const char *name, void *unused G_GNUC_UNUSED)
{
    struct stat status;
    char path[32];
    int pin_fd = pin_entry(folder, name, &status, path);
    bool is_doorbell =
        S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_size == sizeof(TitleDoorbell);
    int fd = is_doorbell ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    TitleDoorbell doorbell;
    if (fd >= 0 && pread(fd, &doorbell, sizeof doorbell, 0) == sizeof doorbell &&
        doorbell.magic == TITLE_MAGIC) {
        doorbell.generation = random_token();
        (void)!pwrite(fd, &doorbell.generation, sizeof doorbell.generation,
                      offsetof(TitleDoorbell, generation));
    }
    close_once(&fd);
    close_once(&pin_fd);
}

static socklen_t abstract_address(uint64_t token, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return offsetof(struct sockaddr_un, sun_path) + 1 +
           g_snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                      TITLE_SOCKET_PREFIX "%016" PRIx64, token);
}

static void each_segment(void (*visit)(TitleSegment *, void *context), void *context)
{
    struct shm_info totals;
    for (int index = shmctl(0, SHM_INFO, (void *)&totals); index >= 0; index--) {
        struct shmid_ds status;
        int id = shmctl(index, SHM_STAT, &status);
        if (id < 0 || status.shm_segsz != TITLE_SEGMENT_BYTES)
            continue;
        TitleSegment *segment = shmat(id, NULL, 0);
        if ((intptr_t)segment == -1)
            continue;
        if (segment->doorbell.magic == TITLE_MAGIC)
            visit(segment, context);
        shmdt(segment);
    }
}

/* Returns the listing whose token has gone from `old_token` to `new_token`, or NULL. */
static TitleListing *replace_token(TitleSegment *segment, uint64_t old_token, uint64_t new_token)
{
    for (int index = 0; index < TITLE_SEGMENT_LISTING_COUNT; index++) {
        if (__sync_bool_compare_and_swap(&segment->listings[index].token, old_token, new_token))
            return &segment->listings[index];
    }
    return NULL;
}

/* A segment fills up only with the listings of killed recorders, so then any may go. */
static void enter_segment(TitleSegment *segment, void *own_listing)
{
    const TitleListing *own = own_listing;
    if (replace_token(segment, own->token, own->token))
        return;
    TitleListing *place = replace_token(segment, 0, own->token);
    *(place ? place : &segment->listings[own->token / 2 % TITLE_SEGMENT_LISTING_COUNT]) = *own;
}

static void leave_segment(TitleSegment *segment, void *unused G_GNUC_UNUSED)
{
    replace_token(segment, title_listener_token(), 0);
}

static void ring_segment(TitleSegment *segment, void *own_listing)
{
    enter_segment(segment, own_listing);
    __atomic_store_n(&segment->doorbell.generation, random_token(), __ATOMIC_RELEASE);
}

static bool is_own_socket(const struct stat *status)
{
    return S_ISSOCK(status->st_mode) && status->st_uid == geteuid() && status->st_nlink == 1;
}

/* One that a killed recorder left harms nothing, but each title would try it. */
static void remove_if_stale(const Folder *folder, const char *name, void *unused G_GNUC_UNUSED)
{
    struct stat status;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int pin_fd = pin_entry(folder, name, &status, address.sun_path);
    if (is_own_socket(&status) && time(NULL) - status.st_mtime > STALE_AFTER_S) {
        int fd = new_socket();
        if (connect(fd, &address, sizeof address) != 0 && errno == ECONNREFUSED)
            unlinkat(folder->fd, name, 0);
        close_once(&fd);
    }
    close_once(&pin_fd);
}

/* Any user's title may call root, whatever the umask. */
static void set_socket_mode(const Folder *folder, const char *name)
{
    struct stat status;
    char path[32];
    int pin_fd = pin_entry(folder, name, &status, path);
    if (is_own_socket(&status))
        chmod(path, geteuid() == 0 ? 0666 : 0600);
    close_once(&pin_fd);
}

static bool knows_folder(const TitleListener *listener, const struct stat *status)
{
    for (int index = 0; index < listener->folder_count; index++) {
        const Folder *folder = &listener->folders[index];
        if (folder->device == status->st_dev && folder->inode == status->st_ino)
            return true;
    }
    return false;
}

/* Takes the descriptor. Returns NULL unless the folder is a new one. */
static const Folder *add_folder(TitleListener *listener, int fd)
{
    struct stat status;
    if (fd < 0)
        return NULL;
    if (listener->folder_count == FOLDER_LIMIT || fstat(fd, &status) != 0 ||
        knows_folder(listener, &status)) {
        close(fd);
        return NULL;
    }
    Folder *folder = &listener->folders[listener->folder_count++];
    *folder = (Folder){.fd = fd, .device = status.st_dev, .inode = status.st_ino};
    each_entry(folder, TITLE_SOCKET_PREFIX, remove_if_stale, NULL);
    struct sockaddr_un address = address_in(folder, listener->name);
    folder->socket_fd = listen_at(listener, &address, sizeof address);
    set_socket_mode(folder, listener->name);
    return folder;
}

TitleListener *title_listener_new(TitleListing listing, int wake_fd, GError **error)
{
    TitleListener *listener = g_new0(TitleListener, 1);
    listing.token = title_listener_token();
    listing.pid_namespace = procfs_pid_namespace(getpid());
    listener->listing = listing;
    g_snprintf(listener->name, sizeof listener->name,
               TITLE_SOCKET_PREFIX "%016" PRIx64 "%08x%08x%08x%08x", listing.token, listing.version,
               listing.memory_mb, listing.pid_namespace, listing.root_pid);
    listener->wake_fd = wake_fd;
    listener->ready_fd = epoll_create1(EPOLL_CLOEXEC);

    struct sockaddr_un address;
    socklen_t size = abstract_address(listing.token, &address);
    listener->abstract_fd = listener->ready_fd < 0 ? -1 : listen_at(listener, &address, size);
    if (listener->abstract_fd < 0) {
        error_set(error, "cannot listen for events: %s; allow Unix sockets, or raise \"ulimit -n\"",
                  g_strerror(errno));
        title_listener_free(listener);
        return NULL;
    }
    watch(wake_fd, listener->ready_fd, 0);
    add_folder(listener, open(TITLE_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC));
    each_segment(enter_segment, &listing);
    return listener;
}

void title_listener_reach(TitleListener *listener, pid_t pid)
{
    char path[64];
    struct stat status;
    g_snprintf(path, sizeof path, "/proc/%d/root" TITLE_FOLDER, pid);
    if (stat(path, &status) != 0 || knows_folder(listener, &status))
        return;

    /* A link in a container would lead to the recorder's own files. */
    *strrchr(path, '/') = '\0';
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int parent_fd = open(path, flags);
    if (parent_fd < 0)
        return;
    const Folder *folder = add_folder(listener, openat(parent_fd, path + strlen(path) + 1, flags));
    close(parent_fd);
    if (folder)
        each_entry(folder, TITLE_DOORBELL_PREFIX, ring_doorbell, NULL);
}

void title_listener_ring(const TitleListener *listener)
{
    for (int index = 0; index < listener->folder_count; index++)
        each_entry(&listener->folders[index], TITLE_DOORBELL_PREFIX, ring_doorbell, NULL);
    each_segment(ring_segment, (void *)&listener->listing);
}

typedef struct Connection {
    OtherRecorder recorder;
    int fd;
} Connection;

static void add_connection(GArray *connections, TitleListing listing,
                           const struct sockaddr_un *address, socklen_t size)
{
    bool is_known = listing.token == title_listener_token();
    FOR_EACH (const Connection, other, connections)
        is_known |= other->recorder.listing.token == listing.token;
    int fd = is_known ? -1 : new_socket();
    struct ucred peer;
    if (fd >= 0 && connect(fd, address, size) == 0 && read_peer(fd, &peer))
        g_array_append_val(connections, ((Connection){{listing, peer.pid, peer.uid}, fd}));
    else
        close_once(&fd);
}

static void connect_by_segment(TitleSegment *segment, void *connections)
{
    for (int index = 0; index < TITLE_SEGMENT_LISTING_COUNT; index++) {
        TitleListing listing = segment->listings[index];
        if (!listing.token)
            continue;
        struct sockaddr_un address;
        socklen_t address_bytes = abstract_address(listing.token, &address);
        add_connection(connections, listing, &address, address_bytes);
    }
}

static void connect_by_name(const Folder *folder, const char *name, void *connections)
{
    TitleListing listing;
    // NOLINTNEXTLINE(cert-err34-c): the widths keep each number in range
    if (sscanf(name, TITLE_SOCKET_PREFIX "%16" SCNx64 "%8x%8x%8x%8x", &listing.token,
               &listing.version, &listing.memory_mb, &listing.pid_namespace,
               &listing.root_pid) != 5)
        return;
    struct stat status;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int pin_fd = pin_entry(folder, name, &status, address.sun_path);
    if (S_ISSOCK(status.st_mode) && status.st_nlink == 1)
        add_connection(connections, listing, &address, sizeof address);
    close_once(&pin_fd);
}

static void close_connection(void *connection)
{
    close(((Connection *)connection)->fd);
}

static GArray *connect_to_recorders(const TitleListener *listener)
{
    GArray *connections = g_array_new(false, false, sizeof(Connection));
    g_array_set_clear_func(connections, close_connection);
    for (int index = 0; index < listener->folder_count; index++)
        each_entry(&listener->folders[index], TITLE_SOCKET_PREFIX, connect_by_name, connections);
    each_segment(connect_by_segment, connections);
    return connections;
}

GArray *title_listener_find_recorders(const TitleListener *listener)
{
    g_autoptr(GArray) connections = connect_to_recorders(listener);
    GArray *recorders = g_array_new(false, false, sizeof(OtherRecorder));
    for (unsigned index = 0; index < connections->len; index++)
        g_array_append_val(recorders, g_array_index(connections, Connection, index).recorder);
    return recorders;
}

void title_listener_ask_to_yield(const TitleListener *listener)
{
    g_autoptr(GArray) connections = connect_to_recorders(listener);
    int64_t deadline_ns = clock_now_ns() + ANSWER_PATIENCE_NS;
    FOR_EACH (const Connection, other, connections) {
        const uint64_t request = TITLE_YIELD_REQUEST;
        if (other->recorder.listing.version & TITLE_LISTING_YIELDS &&
            send(other->fd, &request, sizeof request, MSG_NOSIGNAL) > 0)
            poll(&(struct pollfd){.fd = other->fd, .events = POLLIN}, 1,
                 (int)(MAX(deadline_ns - clock_now_ns(), 0) / MILLISECOND_NS));
    }
}

bool title_listener_is_asked_to_yield(const TitleListener *listener)
{
    return listener->askers.length > 0;
}

void title_listener_answer(TitleListener *listener)
{
    while (listener->askers.length > 0)
        close(GPOINTER_TO_INT(g_queue_pop_head(&listener->askers)));
}

/* Returns false, and keeps no descriptor, if the message is no hello. */
static bool read_hello(int fd, TitleConnection *connection)
{
    /* The kernel closes the descriptors that do not fit. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    *connection = (TitleConnection){.memory_fd = -1};
    struct iovec data = {&connection->hello, sizeof connection->hello};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&connection->memory_fd, CMSG_DATA(rights), sizeof(int));

    struct ucred peer;
    if (size == sizeof connection->hello && connection->hello.magic == TITLE_MAGIC &&
        read_peer(fd, &peer)) {
        connection->pid = peer.pid;
        connection->uid = peer.uid;
        return true;
    }
    close_once(&connection->memory_fd);
    return false;
}

static void hang_up(TitleListener *listener, int fd)
{
    g_queue_remove(&listener->callers, GINT_TO_POINTER(fd));
    epoll_ctl(listener->ready_fd, EPOLL_CTL_DEL, fd, NULL);
    close(fd);
}

static bool accept_caller(TitleListener *listener, int socket_fd)
{
    int fd = accept4(socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return false;
    /* Any user may connect to an abstract address. */
    struct ucred peer;
    if (!read_peer(fd, &peer) || (geteuid() != 0 && peer.uid != geteuid() && peer.uid != 0)) {
        close(fd);
        return true;
    }
    if (listener->callers.length == CALLER_LIMIT)
        hang_up(listener, GPOINTER_TO_INT(g_queue_peek_head(&listener->callers)));
    g_queue_push_tail(&listener->callers, GINT_TO_POINTER(fd));
    watch(listener->ready_fd, fd, 0);
    return true;
}

bool title_listener_next_connection(TitleListener *listener, TitleConnection *connection)
{
    /* Enough for a full backlog of silent calls, yet callers cannot keep the recorder here. */
    struct epoll_event event;
    for (int left = 4 * SOMAXCONN; left > 0 && epoll_wait(listener->ready_fd, &event, 1, 0) > 0;
         left--) {
        int fd = (int)(uint32_t)event.data.u64;
        if (event.data.u64 & LISTENS) {
            if (!accept_caller(listener, fd))
                return false;
            continue;
        }
        bool is_hello = read_hello(fd, connection);
        if (connection->hello.magic == TITLE_YIELD_REQUEST &&
            listener->askers.length < CALLER_LIMIT)
            g_queue_push_tail(&listener->askers, GINT_TO_POINTER(fcntl(fd, F_DUPFD_CLOEXEC, 0)));
        hang_up(listener, fd);
        if (is_hello)
            return true;
    }
    return false;
}

void title_listener_close(TitleListener *listener)
{
    for (int index = 0; index < listener->folder_count; index++) {
        Folder *folder = &listener->folders[index];
        if (folder->socket_fd >= 0)
            unlinkat(folder->fd, listener->name, 0);
        close_once(&folder->socket_fd);
    }
    while (listener->callers.length > 0)
        hang_up(listener, GPOINTER_TO_INT(g_queue_peek_head(&listener->callers)));
    title_listener_answer(listener);
    epoll_ctl(listener->wake_fd, EPOLL_CTL_DEL, listener->ready_fd, NULL);
    close_once(&listener->abstract_fd);
    close_once(&listener->ready_fd);
}

void title_listener_free(TitleListener *listener)
{
    title_listener_close(listener);
    each_segment(leave_segment, NULL);
    for (int index = 0; index < listener->folder_count; index++)
        close(listener->folders[index].fd);
    g_free(listener);
}
