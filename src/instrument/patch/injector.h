/* A thread that stays with the title for one capture. It loads its agents' libraries into each of
 * the title's programs, shows them each library, and takes their detours out at the end. */
#pragma once

#include "instrument/patch/process_image.h"
#include "instrument/patch/startup.h"

/* Something that runs code inside the title. It embeds this as its first member. Any callback may
 * be NULL. They come in this order for each program, on the injector's thread. */
typedef struct Agent Agent;
struct Agent {
    const char *library_name; /* in libexec/tickscope */

    /* For what is slow, or may refuse the program: a title that was attached to is not touched yet.
     * It may come twice, the first time from injector_survey. */
    bool (*survey)(Agent *agent, ProcessImage *process_image, GError **error);

    /* Its library is loaded. After an exec, no constructor has run yet, not even libc's. */
    bool (*enter)(Agent *agent, Remote *remote, const Library *own, GError **error);

    /* For each library but the agents', now and as they are loaded. Call process_image_add_detours.
     */
    void (*on_library)(Agent *agent, ProcessImage *process_image, const Library *library);

    /* Follows each `enter` that succeeded: the program is gone, or the detours have been removed.
     */
    void (*on_gone)(Agent *agent, int64_t time_ns);

    /* From injector_free, for an agent that is not part of a source. */
    void (*free)(Agent *agent);

    /* Asked every few milliseconds between `enter` and `on_gone`. If the first says so, the second
     * has the title to itself for as long as it likes; libraries that load meanwhile come later. */
    bool (*is_calling)(const Agent *agent);
    bool (*serve)(Agent *agent, ProcessImage *process_image, GError **error);

    /* Before `on_gone`, if the program runs on: the detours are out, and a thread may be borrowed.
     */
    void (*on_unhooked)(Agent *agent, ProcessImage *process_image);
};

typedef struct Injector Injector;

Injector *injector_new(const char *library_folder, char **symbol_paths);
void injector_free(Injector *injector);

/* Where it has put code; NULL if it has no agents, or is NULL itself. */
OwnCode *injector_own_code(const Injector *injector);

/* Before the start. An agent must last until injector_stop; with `free`, until that is called. */
void injector_add_agent(Injector *injector, Agent *agent);
bool injector_has_agents(const Injector *injector);
Agent *injector_find_agent(const Injector *injector, const char *library_name);

/* Before the start: has the agents survey a running process, on the calling thread. */
bool injector_survey(Injector *injector, pid_t pid, GError **error);

typedef struct Route {
    pid_t pid;
    bool is_held;          /* it is a fork that waits to call exec */
    TitleTest *find_title; /* if not NULL, the title is among the descendants of `pid` */
    /* Takes the error. `is_first` if the agents have never been in place. */
    void (*fail)(GError *error, bool is_first, void *context);
    /* The title has `count` times gone on unhooked since `since_ns`. `cause` is a static clause. */
    void (*miss)(int64_t count, int64_t since_ns, const char *cause, void *context);
    void *context;
    bool despite_seccomp;
    bool returns_at_once; /* injector_start does not wait for the detours */
} Route;

/* Returns once a held process may be released, or a running title has its detours. */
void injector_start(Injector *injector, const Route *route);

/* When the detours first were in place, or were given up on. It is INT64_MAX while they are going
 * in, and 0 while the title is yet to be found. Any thread may ask. */
int64_t injector_armed_ns(const Injector *injector);

/* Leaves the title as it was. Does nothing unless it has been started. */
void injector_stop(Injector *injector);

/* Whether it is one of the agents' libraries, of this recorder or of an earlier one. */
bool library_is_agent(const Library *library);
