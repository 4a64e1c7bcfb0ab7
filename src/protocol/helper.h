/* How the privileged helper hands its work to the recorder.
 *
 *     tickscope-helper SOCKET SAMPLE_PERIOD_NS MEMORY_PID FILE_IO GPU_WANTS
 *
 * It connects to the abstract SOCK_SEQPACKET socket of that name, sends one message for each
 * descriptor, then HELPER_DONE or HELPER_FAILED, and exits. Zero turns any number off.
 *
 *     tickscope-helper SOCKET
 *
 * This form stays: it connects, sends HELPER_DONE, and until the connection closes runs the first
 * form for each packet that it gets, which holds the arguments with a space between them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "protocol/features.h"

typedef enum HelperDescriptor {
    HELPER_DONE,
    HELPER_FAILED,
    HELPER_LINK,     /* keeps a kernel program attached */
    HELPER_CONTROL,  /* maps to a struct KernelControl */
    HELPER_RING,     /* a BPF ring buffer of `size_bytes` */
    HELPER_SNAPSHOT, /* reads as struct KernelSnapshot */
    HELPER_SAMPLER,  /* a core's clock event, disabled */
    HELPER_MAPPINGS, /* a core's event for mappings and execs, disabled */
    HELPER_KALLSYMS,
    HELPER_MEMORY,          /* /proc/MEMORY_PID/mem */
    HELPER_UNAVAILABLE,     /* no descriptor: `cause` says why the capture cannot have `feature` */
    HELPER_GPU_FORMAT,      /* the description of one of protocol/gpu_tracepoints.h */
    HELPER_GPU_EVENT,       /* that tracepoint on one core, disabled */
    HELPER_PRESENT_PROGRAM, /* for the uprobes that the recorder puts on present functions */
    HELPER_USDT_PROGRAM,    /* and for those on USDT probes */
    HELPER_DESCRIPTOR_COUNT
} HelperDescriptor;

/* BPF_TRACE_UPROBE_MULTI, which the headers of Linux before 6.6 lack. */
#define UPROBE_ATTACH_TYPE 48

typedef struct HelperMessage {
    uint32_t descriptor_kind;
    uint32_t size_bytes;
    uint32_t feature;
    char cause[200]; /* of a failure */
} HelperMessage;

static inline socklen_t helper_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}
