/* A thread that stays with the title for one capture. It loads its guests' libraries into each of
 * the title's programs, shows them each library, and takes their detours out at the end. */
#pragma once

#include "instrument/patch/process_image.h"
#include "instrument/patch/startup.h"

/* Something that runs code inside the title. It embeds this as its first member. Any callback may
 * be NULL. They come in this order for each program, on the escort's thread. */
typedef struct Guest Guest;
struct Guest {
    const char *library_name; /* in libexec/tickscope */

    /* For what is slow, or may refuse the program: a title that was attached to is not touched yet.
     * It may come twice, the first time from escort_survey. */
    bool (*survey)(Guest *guest, Host *host, GError **error);

    /* Its library is loaded. After an exec, no constructor has run yet, not even libc's. */
    bool (*enter)(Guest *guest, Remote *remote, const Library *own, GError **error);

    /* For each library but the guests', now and as they are loaded. Call host_add_detours. */
    void (*meet)(Guest *guest, Host *host, const Library *library);

    /* Follows each `enter` that succeeded: the program is gone, or the detours have been removed.
     */
    void (*leave)(Guest *guest, int64_t time_ns);

    /* From escort_free, for a guest that is not part of a source. */
    void (*free)(Guest *guest);

    /* Asked every few milliseconds between `enter` and `leave`. If the first says so, the second
     * has the title to itself for as long as it likes; libraries that load meanwhile come later. */
    bool (*is_calling)(const Guest *guest);
    bool (*attend)(Guest *guest, Host *host, GError **error);

    /* Before `leave`, if the program runs on: the detours are out, and a thread may be borrowed. */
    void (*part)(Guest *guest, Host *host);
};

typedef struct Escort Escort;

Escort *escort_new(const char *library_folder, char **symbol_paths);
void escort_free(Escort *escort);

/* Where it has put code; NULL if it has no guests, or is NULL itself. */
OwnCode *escort_own_code(const Escort *escort);

/* Before the start. A guest must last until escort_stop; with `free`, until that is called. */
void escort_add_guest(Escort *escort, Guest *guest);
bool escort_has_guests(const Escort *escort);
Guest *escort_find_guest(const Escort *escort, const char *library_name);

/* Before the start: has the guests survey a running process, on the calling thread. */
bool escort_survey(Escort *escort, pid_t pid, GError **error);

typedef struct Route {
    pid_t pid;
    bool is_held;          /* it is a fork that waits to call exec */
    TitleTest *find_title; /* if not NULL, the title is among the descendants of `pid` */
    /* Takes the error. `is_first` if the guests have never been in place. */
    void (*fail)(GError *error, bool is_first, void *context);
    /* The title has `count` times gone on unhooked since `since_ns`. `cause` is a static clause. */
    void (*miss)(int64_t count, int64_t since_ns, const char *cause, void *context);
    void *context;
    bool despite_seccomp;
} Route;

/* Returns once a held process may be released, or a running title has its detours. */
void escort_start(Escort *escort, const Route *route);

/* Leaves the title as it was. Does nothing unless it has been started. */
void escort_stop(Escort *escort);

/* Whether it is one of the guests' libraries, of this recorder or of an earlier one. */
bool library_is_guest(const Library *library);
