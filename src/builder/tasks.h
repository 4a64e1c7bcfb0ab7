/* The registry of processes and threads, with ids that survive the reuse of a pid or a tid.
 * A source reports each birth, name, exec and death. */
#pragma once

#include "builder/off_core.h"
#include "builder/stacks.h"
#include "os/procfs.h"

typedef struct Process Process;
typedef struct Thread Thread;

/* Processes and threads are counted with g_rc_box_acquire, and outlive their death for a while. */
struct Process {
    ProcessRow row;     /* owns its text */
    uint64_t birth;     /* in any unit; tells apart the processes that had one pid */
    int64_t exec_ns;    /* when it last replaced its program; or 0 */
    int leader_changes; /* how often an exec has made another thread its first */
    int64_t sample_count;
    int live_thread_count;
    bool in_tree;
    bool held;   /* launched, but still the recorder's fork */
    bool polled; /* the kernel does not report on it, so /proc is asked */
    bool dirty;
    ProcessCode *code;      /* NULL once it has ended */
    ProcessCode *last_code; /* from then on, for the stacks in its unread records */
    GHashTable *threads;    /* the newest Thread of each own tid */
    Process *previous;      /* that had this pid */
};

/* What a thread is doing now, as far as is known. */
typedef struct ThreadSchedule {
    ThreadStateRow open;
    bool known;
    int64_t accounted_ns; /* if states come from totals: until when those have it running; or 0 */
    uint32_t noted_round; /* in which `open` was written as unfinished; or 0 */
    uint32_t switch_count;
    int64_t ready_ns;           /* the total of its closed rows */
    ThreadStateRow early_wake;  /* one that came before the thread had left its core */
    struct Lock *lock;          /* among whose waits `open` is listed too; or NULL */
    struct Lock *next_lock;     /* the same for the state that is about to begin */
    struct Lock *unhooked_lock; /* of its last wait for a lock, if no hook reported that; or NULL */
    OffCore off_core;
} ThreadSchedule;

struct Thread {
    ThreadRow row; /* owns its text */
    Process *process;
    pid_t own_tid;
    int claim_count;
    bool named_by_program;
    bool unseen;
    bool dirty;
    ThreadSchedule schedule;
    Thread *previous; /* that had this own tid in this process */
};

/* The last that is known of where the title was; see record/crash.h. */
typedef struct LastStack {
    Thread *thread; /* counted; or NULL */
    int64_t stack_id;
    int64_t time_ns;   /* of a sample */
    int signal_number; /* that ended the thread; 0 for a sample */
    bool took_signal;  /* this thread, rather than the whole process */
} LastStack;

struct Registry {
    Builder *builder;
    Process *title;        /* NULL until it appears */
    Process *busiest;      /* of the tree's other processes, the one with the most samples */
    GHashTable *processes; /* the newest of each pid */
    GHashTable *threads;   /* live ones, by tid */
    GPtrArray *dirty_processes;
    GPtrArray *dirty_threads;
    GQueue dead;
    LastStack last_stack;
};

Registry *registry_new(Builder *builder);

/* Writes the rows that have changed, and forgets the long dead. */
void registry_checkpoint(Registry *registry);

/* Ends what each thread is doing, writes the last rows, and frees. */
void registry_finish(Registry *registry, int64_t end_ns);

Process *registry_live_process(Registry *registry, pid_t pid);
Thread *registry_live_thread(Registry *registry, pid_t tid);

typedef struct ProcessFacts {
    pid_t pid;
    pid_t parent_pid;
    int64_t born_ns; /* 0 if its birth was not seen */
    const char *name;
    bool in_tree;
    bool polled;
} ProcessFacts;

/* Each of these two first ends a live one that has the same number. */
Process *registry_add_process(Registry *registry, const ProcessFacts *facts);
Thread *registry_add_thread(Registry *registry, Process *process, pid_t tid, pid_t own_tid,
                            int64_t born_ns);

/* Adds a thread that only its own process has reported, and which so displaces no other. */
Thread *registry_add_unseen_thread(Registry *registry, Process *process, pid_t own_tid);

/* `name` and `fresh` are as for procfs_program_name. */
void registry_rename_process(Registry *registry, Process *process, const char *name, bool fresh);
void registry_rename_thread(Registry *registry, Thread *thread, const char *name);

/* Gives a thread the name that its program chose, which the kernel's name no longer replaces. */
void registry_name_thread(Registry *registry, Thread *thread, const char *name);

/* `affinity` is a mask of cores, or NULL. */
void registry_set_policy(Registry *registry, Thread *thread, int priority, const uint64_t *affinity,
                         size_t word_count);

/* The thread has replaced its process's program, and now has the process's own number. */
void registry_exec(Registry *registry, Thread *thread, pid_t own_tid, const char *name,
                   int64_t time_ns);

/* The last thread's end is its process's, unless that is polled. */
void registry_end_thread(Registry *registry, Thread *thread, int64_t time_ns);
void registry_end_process(Registry *registry, Process *process, int64_t time_ns);

bool registry_wants_stacks(const Registry *registry, const Process *process);

void process_unref(Process *process);
void thread_unref(Thread *thread);
