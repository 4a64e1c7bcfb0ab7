/* Makes system calls that take two seconds, each of which a stop could cut short or start again.
 * Arguments name the calls. The first runs on the main thread, and
 * each other on a thread of its own. It prints "NAME right SECONDS" or "NAME wrong SECONDS" for
 * each, and exits at the end of stdin. With WAIT in the environment, it first reads one byte.
 * With OBSTACLE set to "hold_loader" or "vfork", one more thread does that until a byte comes. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define SECONDS 2
#define SIZE (1 << 20)
#define HEAD 1000
#define UNUSED __attribute__((unused))

static const struct timespec timeout = {SECONDS, 0};
static char data[SIZE];

/* Another process that sleeps, and then reads all the data or writes all but its head. */
static pid_t start_peer(int fd, bool reads)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    static char got[SIZE];
    alarm(10 * SECONDS);
    nanosleep(&timeout, NULL);
    if (!reads)
        _exit(write(fd, data + HEAD, SIZE - HEAD) != SIZE - HEAD);
    for (ssize_t at = 0, count = 1; at < SIZE && count > 0; at += count)
        count = read(fd, got + at, SIZE - at);
    _exit(memcmp(got, data, SIZE) != 0);
}

static bool is_whole(ssize_t count, pid_t peer)
{
    int status;
    if (count != SIZE)
        kill(peer, SIGKILL);
    return waitpid(peer, &status, 0) == peer && status == 0;
}

static struct iovec *split(char *bytes, struct iovec parts[3])
{
    parts[0] = (struct iovec){bytes, 10};
    parts[1] = (struct iovec){bytes + 10, SIZE / 2 - 10};
    parts[2] = (struct iovec){bytes + SIZE / 2, SIZE / 2};
    return parts;
}

static bool write_to_pipe(UNUSED const int sockets[2])
{
    int ends[2];
    pid_t peer = pipe(ends) == 0 ? start_peer(ends[0], true) : 0;
    return peer && is_whole(write(ends[1], data, SIZE), peer);
}

static bool write_to_terminal(UNUSED const int ends[2])
{
    struct termios raw = {0};
    char name[64];
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    unlockpt(master);
    ptsname_r(master, name, sizeof name);
    int terminal = open(name, O_RDWR | O_NOCTTY);
    cfmakeraw(&raw);
    tcsetattr(terminal, TCSANOW, &raw);
    pid_t peer = start_peer(master, true);
    return is_whole(write(terminal, data, SIZE), peer);
}

static bool write_vector(const int ends[2])
{
    pid_t peer = start_peer(ends[1], true);
    return is_whole(writev(ends[0], split(data, (struct iovec[3]){0}), 3), peer);
}

static bool send_bytes(const int ends[2])
{
    pid_t peer = start_peer(ends[1], true);
    return is_whole(send(ends[0], data, SIZE, 0), peer);
}

static bool send_message(const int ends[2])
{
    struct msghdr message = {.msg_iov = split(data, (struct iovec[3]){0}), .msg_iovlen = 3};
    pid_t peer = start_peer(ends[1], true);
    return is_whole(sendmsg(ends[0], &message, 0), peer);
}

static bool send_file(const int ends[2])
{
    int file = memfd_create("data", 0);
    off_t offset = SIZE - write(file, data, SIZE);
    pid_t peer = start_peer(ends[1], true);
    return is_whole(sendfile(ends[0], file, &offset, SIZE), peer) && offset == SIZE;
}

static bool receive_all(const int ends[2])
{
    static char got[SIZE];
    send(ends[1], data, HEAD, 0);
    pid_t peer = start_peer(ends[1], false);
    return is_whole(recv(ends[0], got, SIZE, MSG_WAITALL), peer) && !memcmp(got, data, SIZE);
}

static bool receive_message(const int ends[2])
{
    static char got[SIZE];
    struct msghdr message = {.msg_iov = split(got, (struct iovec[3]){0}), .msg_iovlen = 3};
    send(ends[1], data, HEAD, 0);
    pid_t peer = start_peer(ends[1], false);
    return is_whole(recvmsg(ends[0], &message, MSG_WAITALL), peer) && !memcmp(got, data, SIZE);
}

static bool receive_nothing(const int ends[2])
{
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){SECONDS, 0},
               sizeof(struct timeval));
    return read(ends[0], &(char){0}, 1) == -1 && errno == EAGAIN;
}

static bool wait_in_epoll(UNUSED const int ends[2])
{
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, SECONDS * 1000) == 0;
}

/* The kernel promises to keep the registers that have the arguments. */
static bool wait_in_epoll_without_libc(UNUSED const int ends[2])
{
    long fd = epoll_create1(0);
    long result = SYS_epoll_wait;
    register long timeout_ms __asm__("r10") = SECONDS * 1000L;
    __asm__ volatile("syscall"
                     : "+a"(result), "+r"(timeout_ms)
                     : "D"(fd), "S"(&(struct epoll_event){0}), "d"(1)
                     : "rcx", "r11", "memory");
    return result == 0 && timeout_ms == SECONDS * 1000L;
}

static bool wait_in_epoll_pwait2(UNUSED const int ends[2])
{
    return syscall(SYS_epoll_pwait2, epoll_create1(0), &(struct epoll_event){0}, 1, &timeout, NULL,
                   0) == 0;
}

static bool wait_for_signal(UNUSED const int ends[2])
{
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &timeout) == -1 && errno == EAGAIN;
}

static bool wait_for_semaphore(UNUSED const int ends[2])
{
    int set = semget(IPC_PRIVATE, 1, 0600);
    bool is_right = semtimedop(set, &(struct sembuf){0, -1, 0}, 1, &timeout) && errno == EAGAIN;
    semctl(set, 0, IPC_RMID);
    return is_right;
}

static bool wait_for_aio(UNUSED const int ends[2])
{
    aio_context_t context = 0;
    syscall(SYS_io_setup, 1, &context);
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &timeout) == 0;
}

static bool wait_for_uring(UNUSED const int ends[2])
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    struct io_uring_getevents_arg more = {.ts = (unsigned long)&timeout};
    return syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                   &more, sizeof more) == -1 &&
           errno == ETIME;
}

static bool sleep_through(UNUSED const int ends[2])
{
    return nanosleep(&timeout, NULL) == 0;
}

static bool wait_in_poll(UNUSED const int ends[2])
{
    return poll(NULL, 0, SECONDS * 1000) == 0;
}

typedef struct Call {
    const char *name;
    bool (*make)(const int sockets[2]);
} Call;

static const Call calls[] = {{"write", write_to_pipe},
                             {"terminal", write_to_terminal},
                             {"writev", write_vector},
                             {"send", send_bytes},
                             {"sendmsg", send_message},
                             {"sendfile", send_file},
                             {"recv", receive_all},
                             {"recvmsg", receive_message},
                             {"SO_RCVTIMEO", receive_nothing},
                             {"epoll_wait", wait_in_epoll},
                             {"bare_epoll_wait", wait_in_epoll_without_libc},
                             {"epoll_pwait2", wait_in_epoll_pwait2},
                             {"sigtimedwait", wait_for_signal},
                             {"semtimedop", wait_for_semaphore},
                             {"nanosleep", sleep_through},
                             {"poll", wait_in_poll},
                             {"io_getevents", wait_for_aio},
                             {"io_uring_enter", wait_for_uring}};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noipa)) void *time_call(void *name)
{
    const Call *call = calls;
    while (strcmp(call->name, name) != 0)
        call++;
    int sockets[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    double start = now();
    bool is_right = call->make(sockets);
    dprintf(STDOUT_FILENO, "%s %s %.3f\n", call->name, is_right ? "right" : "wrong", now() - start);
    return NULL;
}

static int stand_in_the_way(UNUSED void *unused)
{
    static const char line[] = "in the way\n";
    return write(STDOUT_FILENO, line, sizeof line - 1) < 0 || read(STDIN_FILENO, &(char){0}, 1) < 0;
}

static int visit_module(UNUSED struct dl_phdr_info *module, UNUSED size_t size, void *unused)
{
    return !stand_in_the_way(unused);
}

static void *obstruct(void *way)
{
    static char stack[65536];
    if (strcmp(way, "hold_loader") == 0)
        dl_iterate_phdr(visit_module, NULL);
    else
        clone(stand_in_the_way, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL);
    return NULL;
}

int main(int count, char **names)
{
    for (int i = 0; i < SIZE; i++)
        data[i] = (char)(i % 251);
    dprintf(STDOUT_FILENO, "ready\n");
    if (getenv("WAIT"))
        getchar();
    if (getenv("OBSTACLE"))
        pthread_create(&(pthread_t){0}, NULL, obstruct, getenv("OBSTACLE"));
    for (int i = 2; i < count; i++)
        pthread_create(&(pthread_t){0}, NULL, time_call, names[i]);
    time_call(names[1]);
    while (getchar() != EOF)
        continue;
}
