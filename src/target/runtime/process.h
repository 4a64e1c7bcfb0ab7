/* The runtime's footing in its process: the lock, signals, fork, vfork and seccomp. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* What a rare path changes, and puts back. */
typedef struct Shelter {
    sigset_t signals;
    int error;
    int cancel_state;
    bool is_sandboxed;
    bool was_sheltered;
} Shelter;

/* Between these, no signal handler runs on the thread; errno is kept. The runtime makes system
 * calls only there, and only if the shelter is not sandboxed. A sandboxed one cannot block signals,
 * so a handler must ask shelter_is_interrupted, and drop its event. */
void shelter_enter(Shelter *shelter);
void shelter_leave(const Shelter *shelter);
bool shelter_is_interrupted(void);

/* The same with the runtime's lock held and cancellation off. Its holder never waits for another
 * process. Fails in the child of a vfork, which must not act for its parent. */
bool process_lock(Shelter *shelter);
void process_unlock(const Shelter *shelter);

/* With the lock held: true once in the child of each fork, however that was made. */
bool process_take_forked(void);

/* With the lock held: the pid, or 0 in a fork that was made in a sandbox. */
pid_t process_own_pid(void);

/* Whether a seccomp filter forbids the runtime's system calls. It holds while the lock is held. */
bool process_is_sandboxed(void);

/* With the lock held: makes that true for good. Once the lock is released, the second function
 * waits for the threads that are in shelters which are not sandboxed. */
void process_enter_sandbox(void);
void process_await_shelters(void);

/* Maps zeros that are zeros again in the child of a fork; or returns NULL. */
void *process_map_unforked(size_t size_bytes);

/* False if growing a file to this size would raise SIGXFSZ. */
bool process_may_size_file(size_t size_bytes);

/* As fstatat. libc has had that function only since glibc 2.33, and titles ship to older ones. */
bool process_stat(int folder_fd, const char *path, struct stat *status, int flags);

/* Call once, before all else. */
bool process_start(void);
