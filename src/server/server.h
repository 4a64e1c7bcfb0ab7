/* Serves the viewer and its captures over HTTP on loopback, from threads of its own. */
#pragma once

#include "server/home/home.h"

/* Asks for the port that the viewer usually has, or else for any. A browser keeps the user's
 * layout for each port, so the same one is worth a try. */
#define PORT_USUAL (-1)

typedef struct Server Server;

/* `paths` end with NULL. `home` must outlive the server. Port 0 is any that is free. */
Server *server_start(char *const *paths, Home *home, int port, GError **error);

/* Cancels all work, and waits for it. */
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

int server_port(const Server *server);

/* The URL of the page, with the token. Free it. */
char *server_url(const Server *server);

/* A URL that leads to the page only once, for a command line, which other users can read. */
char *server_single_use_url(const Server *server);
