/* The process or thread in which the observer lives. Its first thread takes the loop's orders, and
 * a second makes the rounds. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "record/sampler/host.h"
#include "record/sampler/observer.h"

/* "pkill -9 tickscope" does not match it. */
#define PROCESS_NAME "tks-observer"

/* How long the first thread sleeps: without an observer, with one, and while that ends. */
#define IDLE_REST_MS 200
#define REST_MS 50
#define END_REST_MS 1

typedef struct Service {
    Channel *channel;
    Observer *observer; /* NULL before ORDER_START, and after its end */
    bool is_ending;     /* the loop gives no more orders */
    bool has_told_end;
    int exits_fd;    /* see launch_relay_exits; or -1 */
    int children_fd; /* a signalfd for SIGCHLD; or -1 */
} Service;

static void take_orders(Service *service)
{
    Order order;
    ssize_t count;
    while ((count = recv(service->channel->observer_fd, &order, sizeof order, 0)) > 0) {
        if (order.kind == ORDER_START)
            service->observer = observer_start(&order.options, service->channel);
        else
            observer_give(service->observer, &order);
    }
    service->is_ending = count == 0 || errno != EAGAIN;
    if (service->is_ending && service->observer)
        observer_end(service->observer);
}

static bool has_hung_up(int fd)
{
    return poll(&(struct pollfd){fd, 0, 0}, 1, 0) > 0;
}

static void tend_observer(Service *service)
{
    Observer *observer = service->observer;
    int fd = service->channel->observer_fd;
    ObserverPhase phase = observer ? observer->phase : OBSERVER_DONE;
    if (!service->is_ending || phase == OBSERVER_LOOKING)
        return;
    if (!service->has_told_end && (!observer || observer_flush(observer) || has_hung_up(fd))) {
        shutdown(fd, SHUT_WR);
        service->has_told_end = true;
    }
    if (service->has_told_end && phase == OBSERVER_DONE)
        g_clear_pointer(&service->observer, observer_free);
}

static void serve(Service *service)
{
    while (!service->has_told_end || service->observer || service->exits_fd >= 0) {
        struct pollfd fds[] = {{service->is_ending ? -1 : service->channel->observer_fd, POLLIN, 0},
                               {service->children_fd, POLLIN, 0},
                               {service->exits_fd, POLLIN, 0}};
        poll(fds, G_N_ELEMENTS(fds),
             !service->observer || service->has_told_end ? IDLE_REST_MS
             : service->is_ending                        ? END_REST_MS
                                                         : REST_MS);
        if (fds[0].revents)
            take_orders(service);
        if (fds[1].revents)
            TEMP_FAILURE_RETRY(read(service->children_fd, &(struct signalfd_siginfo){0},
                                    sizeof(struct signalfd_siginfo)));
        if (service->exits_fd >= 0)
            launch_relay_exits(service->exits_fd);
        if (fds[2].revents) {
            close(service->exits_fd);
            service->exits_fd = -1;
        }
        tend_observer(service);
    }
}

/* The title's streams and the controller's socket must end with the recorder. */
static void keep_only(int fd, int other_fd)
{
    int last_fd = MAX(fd, other_fd);
    for (int next = 0; next < last_fd; next++) {
        if (next != fd && next != other_fd)
            close(next);
    }
    closefrom(last_fd + 1);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        open("/dev/null", O_RDWR);
}

G_GNUC_NORETURN static void serve_in_process(void *channel, int exits_fd)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    prctl(PR_SET_NAME, PROCESS_NAME);
    Service service = {.channel = channel, .exits_fd = exits_fd};
    keep_only(service.channel->observer_fd, exits_fd);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    service.children_fd = signalfd(-1, &signals, SFD_NONBLOCK);
    serve(&service);
    _exit(0);
}

static void *serve_in_thread(void *channel)
{
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    serve(&(Service){.channel = channel, .exits_fd = -1, .children_fd = -1});
    return NULL;
}

static ObserverHost *host_new(GError **error)
{
    ObserverHost host = {0};
    return channel_open(&host.channel, error) ? g_memdup2(&host, sizeof host) : NULL;
}

static ObserverHost *after_fork(ObserverHost *host, bool has_forked)
{
    close(host->channel.observer_fd);
    host->channel.observer_fd = -1;
    if (!has_forked)
        g_clear_pointer(&host, observer_host_free);
    return host;
}

ObserverHost *observer_host_launch(Launch *launch, char **command, char **environment,
                                   GError **error)
{
    ObserverHost *host = host_new(error);
    if (!host)
        return NULL;
    host->launch = launch;
    return after_fork(host, launch_hold_under(launch, serve_in_process, &host->channel, command,
                                              environment, error));
}

ObserverHost *observer_host_fork(GError **error)
{
    ObserverHost *host = host_new(error);
    if (!host)
        return NULL;
    host->pid = fork();
    if (host->pid == 0) {
        setsid(); /* out of reach of a signal to the recorder's group */
        serve_in_process(&host->channel, -1);
    }
    return after_fork(host, host->pid > 0 || launch_explain_fork(error));
}

ObserverHost *observer_host_thread(GError **error)
{
    ObserverHost *host = host_new(error);
    if (host)
        host->thread = g_thread_new(PROCESS_NAME, serve_in_thread, &host->channel);
    return host;
}

void observer_host_continue(const ObserverHost *host)
{
    pid_t pid = host->launch ? host->launch->parent_pid : host->pid;
    if (pid > 0)
        kill(pid, SIGCONT);
}

void observer_host_stop(ObserverHost *host, GQueue *queue)
{
    observer_host_continue(host);
    shutdown(host->channel.loop_fd, SHUT_WR);
    for (bool has_ended = false; !has_ended; channel_take(&host->channel, queue))
        has_ended = channel_has_ended(&host->channel, END_REST_MS);
}

void observer_host_free(ObserverHost *host)
{
    if (!host)
        return;
    shutdown(host->channel.loop_fd, SHUT_RDWR);
    if (host->thread)
        g_thread_join(host->thread);
    if (host->pid > 0)
        launch_await_child(host->pid);
    channel_close(&host->channel);
    g_free(host);
}
