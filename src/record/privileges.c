#include "record/privileges.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/procfs.h"
#include "os/spawn.h"
#include "protocol/perf.h"
#include "record/gpu/layer.h"

const char *access_name(Access access)
{
    static const char *const names[] = {"none", "perf", "bpf"};
    return names[access];
}

char *privileges_helper_path(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    return g_canonicalize_filename("../libexec/tickscope/tickscope-helper",
                                   g_path_is_absolute(folder) ? folder : NULL);
}

int privileges_fd(const Privileges *privileges, HelperDescriptor kind, size_t number)
{
    return number < privileges->fds[kind]->len ? g_array_index(privileges->fds[kind], int, number)
                                               : -1;
}

static void close_element(void *fd)
{
    close(*(int *)fd);
}

void privileges_free(Privileges *privileges)
{
    if (!privileges)
        return;
    for (HelperDescriptor kind = 0; kind < HELPER_DESCRIPTOR_COUNT; kind++)
        g_array_unref(privileges->fds[kind]);
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        g_free(privileges->unavailable[feature]);
    g_free(privileges->bpf_cause);
    g_free(privileges->perf_cause);
    g_free(privileges);
}

/* Returns a connection from root or from this user, or -1 once `helper_fd` says that the helper has
 * exited without. */
static int accept_helper(int listener, int helper_fd)
{
    for (;;) {
        struct pollfd waits[] = {{listener, POLLIN, 0}, {helper_fd, POLLIN, 0}};
        if (poll(waits, G_N_ELEMENTS(waits), -1) < 0 || !waits[0].revents)
            return -1;
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        struct ucred peer;
        socklen_t peer_bytes = sizeof peer;
        if (connection < 0 ||
            (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
             (peer.uid == 0 || peer.uid == getuid())))
            return connection;
        close(connection);
    }
}

static bool receive_descriptors(Privileges *privileges, int connection, GError **error)
{
    for (;;) {
        HelperMessage message;
        union {
            struct cmsghdr header;
            char bytes[CMSG_SPACE(sizeof(int))];
        } rights;
        struct msghdr envelope = {.msg_iov = &(struct iovec){&message, sizeof message},
                                  .msg_iovlen = 1,
                                  .msg_control = &rights,
                                  .msg_controllen = sizeof rights};
        if (recvmsg(connection, &envelope, MSG_CMSG_CLOEXEC) != sizeof message ||
            message.descriptor_kind >= HELPER_DESCRIPTOR_COUNT || message.feature >= FEATURE_COUNT)
            return error_set(error, "the helper ended early");
        if (message.descriptor_kind == HELPER_DONE)
            return true;
        if (message.descriptor_kind == HELPER_FAILED)
            return error_set(error, "%.*s", (int)sizeof message.cause, message.cause);
        if (message.descriptor_kind == HELPER_UNAVAILABLE) {
            g_free(privileges->unavailable[message.feature]);
            privileges->unavailable[message.feature] =
                g_strndup(message.cause, sizeof message.cause);
            continue;
        }
        if (!CMSG_FIRSTHDR(&envelope))
            return error_set(error, "there are too many open files; raise \"ulimit -n\"");
        g_array_append_vals(privileges->fds[message.descriptor_kind], CMSG_DATA(&rights.header), 1);
        privileges->ring_bytes = MAX(privileges->ring_bytes, message.size_bytes);
    }
}

/* sudo passes on no descriptor, so the helper is told the name of a socket, ahead of `arguments`.
 * Returns its connection, or -1. `*helper` is set if a process was started. */
static int summon_helper(const char *arguments, bool through_sudo, int standing_fd, GPid *helper,
                         GError **error)
{
    g_autofree char *name =
        g_strdup_printf("tickscope-helper-%08x%08x", g_random_int(), g_random_int());
    g_autofree char *request = g_strjoin(" ", name, arguments, NULL);
    g_autofree char *path = privileges_helper_path();
    g_auto(GStrv) words = g_strsplit(request, " ", 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sudo", "--", path, NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    struct sockaddr_un address;
    socklen_t address_bytes = helper_address(name, &address);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int connection = -1;
    if (bind(listener, (struct sockaddr *)&address, address_bytes) != 0 ||
        listen(listener, 4) != 0) {
        error_set(error, "the helper's socket failed (%s)", g_strerror(errno));
    } else if (standing_fd >= 0) {
        send(standing_fd, request, strlen(request), MSG_NOSIGNAL);
        connection = accept_helper(listener, standing_fd);
    } else if (g_spawn_async(NULL, command + (through_sudo ? 0 : 2), NULL,
                             G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                 G_SPAWN_STDOUT_TO_DEV_NULL,
                             spawn_open_streams, NULL, helper, error)) {
        int helper_pidfd = pidfd_open(*helper, 0);
        connection = helper_pidfd < 0 ? -1 : accept_helper(listener, helper_pidfd);
        close(helper_pidfd);
    }
    close(listener);
    if (connection < 0 && !*error)
        error_set(error, "the helper did not start");
    return connection;
}

/* Sets `*reached` if the helper ran at all. */
static bool run_helper(Privileges *privileges, const RecordOptions *options, bool through_sudo,
                       bool *reached, GError **error)
{
    g_autofree char *arguments =
        g_strdup_printf("%ld %d %d %lu", sample_period_ns(options), options->pid, options->file_io,
                        gpu_wants(options));
    GPid helper = 0;
    int connection = summon_helper(arguments, through_sudo, options->helper_fd, &helper, error);
    *reached = connection >= 0;
    bool has_descriptors = *reached && receive_descriptors(privileges, connection, error);
    close(connection);
    if (helper)
        waitpid(helper, NULL, 0);
    return has_descriptors;
}

int privileges_start_standing_helper(GError **error)
{
    GPid helper = 0;
    int connection = summon_helper(NULL, geteuid() != 0, -1, &helper, error);
    if (connection >= 0 && !receive_descriptors(NULL, connection, error)) {
        close(connection);
        connection = -1;
    }
    if (helper)
        waitpid(helper, NULL, 0);
    return connection;
}

static bool can_open_perf(bool with_kernel)
{
    struct perf_event_attr attributes = perf_attributes();
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = SECOND_NS;
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_kernel = attributes.exclude_callchain_kernel = !with_kernel;
    int fd = perf_open(&attributes, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

static void try_perf(Privileges *privileges)
{
    privileges->perf_sees_kernel = can_open_perf(true);
    if (privileges->perf_sees_kernel || can_open_perf(false)) {
        privileges->access = ACCESS_PERF;
        return;
    }
    int failure = errno;
    int64_t paranoia = procfs_setting("perf_event_paranoid", 0);
    privileges->perf_cause =
        paranoia > 2 && failure == EACCES
            ? g_strdup_printf("kernel.perf_event_paranoid=%ld", paranoia)
            : g_strdup_printf("perf_event_open is refused (%s)", g_strerror(failure));
}

Privileges *privileges_request(const RecordOptions *options, GError **error)
{
    g_autoptr(Privileges) privileges = g_new0(Privileges, 1);
    for (HelperDescriptor kind = 0; kind < HELPER_DESCRIPTOR_COUNT; kind++) {
        privileges->fds[kind] = g_array_new(FALSE, FALSE, sizeof(int));
        g_array_set_clear_func(privileges->fds[kind], close_element);
    }
    if (options->most_access < ACCESS_BPF) {
        privileges->bpf_cause =
            g_strdup_printf("--access is %s", access_name(options->most_access));
        privileges->cure = "leave that option out";
        if (options->most_access == ACCESS_PERF)
            try_perf(privileges);
        else
            privileges->perf_cause = g_strdup(privileges->bpf_cause);
        return g_steal_pointer(&privileges);
    }

    bool through_sudo = options->elevate && geteuid() != 0;
    bool reached = false;
    g_autoptr(GError) failure = NULL;
    if (run_helper(privileges, options, through_sudo, &reached, &failure)) {
        privileges->access = ACCESS_BPF;
        return g_steal_pointer(&privileges);
    }
    if (through_sudo && !reached) {
        error_set(error,
                  "cannot elevate through sudo: %s; get the right to use sudo, or leave out "
                  "--elevate",
                  failure->message);
        return NULL;
    }
    for (HelperDescriptor kind = 0; kind < HELPER_DESCRIPTOR_COUNT; kind++)
        g_array_set_size(privileges->fds[kind], 0);
    privileges->bpf_cause = g_strdup(failure->message);
    privileges->cure =
        through_sudo || geteuid() == 0 ? "see \"tickscope doctor\"" : "add --elevate";
    try_perf(privileges);
    return g_steal_pointer(&privileges);
}
