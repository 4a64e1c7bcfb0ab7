#include "server/server.h"

#include <errno.h>
#include <malloc.h>
#include <netinet/in.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/error.h"
#include "server/guard.h"
#include "server/routes.h"

#define USUAL_PORT 7357
#define CONNECTION_LIMIT 256
#define HEADER_LIMIT_BYTES (256 << 10) /* a URL may list thousands of threads */
#define BODY_LIMIT_BYTES (1 << 20)
#define STRANGER_TIMEOUT_S 10 /* for a connection that has not shown the token */
#define MALLOC_KEPT_BYTES (64 << 20)
#define SQL_HEAP_LIMIT_BYTES (200 << 20)

struct Server {
    Pool *pool;
    Home *home;
    struct MHD_Daemon *daemon;
    int port;
    Secret token;
    Secret ticket;
    atomic_bool ticket_used;
};

static const char *find_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* Returns the answer to a request that may go no further; or one without a response. */
static Reply screen(Server *server, struct MHD_Connection *connection, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!guard_check_user(socket_of(connection), &error) ||
        !guard_check_site(find_header(connection, "Host"), find_header(connection, "Origin"),
                          &error))
        return reply_error(MHD_HTTP_FORBIDDEN, "%s", error->message);

    const char *rest = secret_strip(&server->token, path);
    bool has_ticket =
        secret_strip(&server->ticket, path) && !atomic_exchange(&server->ticket_used, true);
    if (has_ticket || (rest && !*rest)) {
        g_autofree char *page = g_strconcat("/", server->token.text, "/", NULL);
        return reply_redirect(page);
    }
    if (!rest || *rest != '/')
        return reply_error(MHD_HTTP_FORBIDDEN, "the token is missing or out of date; "
                                               "open the URL that \"tickscope view\" printed");

    const char *length = find_header(connection, "Content-Length");
    if (length && g_ascii_strtoull(length, NULL, 10) > BODY_LIMIT_BYTES)
        return reply_error(413, "the request is larger than %d MiB; shorten it",
                           BODY_LIMIT_BYTES >> 20);
    return (Reply){0};
}

static enum MHD_Result collect_option(void *options, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                      const char *name, const char *value)
{
    options_set(options, name, value ? value : "1");
    return MHD_YES;
}

static Reply answer(Server *server, struct MHD_Connection *connection, const char *method,
                    const char *path, const char *body)
{
    g_autoptr(GHashTable) options = options_new();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, collect_option, options);
    Request request = {.method = method,
                       .path = secret_strip(&server->token, path) + 1,
                       .options = options,
                       .body = body,
                       .has_origin = find_header(connection, "Origin"),
                       .client = socket_of(connection)};
    return routes_answer(server->pool, server->home, &request);
}

/* Called with the headers, then with each piece of the body, then once more. `state` holds the
 * body of a request that has passed the guards. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *piece, size_t *piece_bytes, void **state)
{
    GString *body = *state;
    if (!body) {
        Reply refusal = screen(server, connection, path);
        if (refusal.response)
            return reply_send(refusal, connection);
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
        *state = g_string_new(NULL);
        return MHD_YES;
    }
    if (*piece_bytes == 0)
        return reply_send(answer(server, connection, method, path, body->str), connection);
    g_string_append_len(body, piece, *piece_bytes);
    *piece_bytes = 0;
    return body->len <= BODY_LIMIT_BYTES ? MHD_YES : MHD_NO;
}

static void on_request_ended(G_GNUC_UNUSED void *context,
                             G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                             G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    if (*state)
        g_string_free(g_steal_pointer(state), true);
}

/* Returns the socket and sets `port` to the one that it got; or returns -1 and sets errno. */
static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size_bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size_bytes) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size_bytes) != 0) {
        int cause = errno;
        close(listener);
        errno = cause;
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

static bool start_daemon(Server *server, int port, GError **error)
{
    server->port = port == PORT_USUAL ? USUAL_PORT : port;
    int listener = listen_on_loopback(&server->port);
    if (listener < 0 && port == PORT_USUAL) {
        server->port = 0;
        listener = listen_on_loopback(&server->port);
    }
    if (listener < 0)
        return error_set(error, "cannot listen on port %d: %s; choose another, or --port 0 for any",
                         server->port, g_strerror(errno));

    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_ended, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_LIMIT_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)STRANGER_TIMEOUT_S, MHD_OPTION_END);
    return server->daemon ||
           error_set(error, "cannot start the server: %s; check \"ulimit -u\" and \"ulimit -n\"",
                     g_strerror(errno));
}

Server *server_start(char *const *paths, Home *home, int port, GError **error)
{
    /* Each further arena would keep the most that its threads ever held: malloc_trim gives back
     * the top of the first one only. */
    mallopt(M_ARENA_MAX, 1);
    /* Decoded chunks come and go by the megabyte, and fresh pages for each would cost a fifth of a
     * viewport's time. */
    mallopt(M_MMAP_THRESHOLD, MALLOC_KEPT_BYTES / 4);
    mallopt(M_TRIM_THRESHOLD, MALLOC_KEPT_BYTES);
    /* One step of a statement can take memory faster than a watch can cancel it. */
    sqlite3_hard_heap_limit64(SQL_HEAP_LIMIT_BYTES);

    g_autoptr(Server) server = g_new0(Server, 1);
    server->home = home;
    server->pool = pool_new(paths, error);
    if (!server->pool || !secret_make(&server->token, error) ||
        !secret_make(&server->ticket, error) || !start_daemon(server, port, error))
        return NULL;
    return g_steal_pointer(&server);
}

void server_free(Server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    pool_free(server->pool);
    g_free(server);
}

int server_port(const Server *server)
{
    return server->port;
}

static char *url_with(const Server *server, const Secret *secret)
{
    return g_strdup_printf("http://127.0.0.1:%d/%s/", server->port, secret->text);
}

char *server_url(const Server *server)
{
    return url_with(server, &server->token);
}

char *server_single_use_url(const Server *server)
{
    return url_with(server, &server->ticket);
}
