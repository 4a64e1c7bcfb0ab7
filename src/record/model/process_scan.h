/* Fills the registry from /proc, for processes that the kernel's sources have not described. */
#pragma once

#include "builder/tasks.h"
#include "record/session.h"

/* Returns the live process, adding it if it is in scope; else NULL. */
Process *process_scan_process(Session *session, pid_t pid, bool polled);

/* Returns the live thread, added or brought up to date; NULL if it is gone. */
Thread *process_scan_thread(Registry *registry, Process *process, pid_t tid, ProcStat *stat);

/* Reads a thread's priority and affinity again. */
void process_scan_poll_policy(Registry *registry, Thread *thread);

/* Notices the names, new threads, execs and exits of a polled process. */
void process_scan_poll(Registry *registry, Process *process);
