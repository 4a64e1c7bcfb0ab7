/* Finds out what the kernel allows, and holds the descriptors that the privileged helper gave. */
#pragma once

#include <glib.h>

#include "protocol/helper.h"
#include "record/options.h"

typedef struct Privileges {
    Access access;
    char *bpf_cause; /* why there is no BPF, or no perf_event; NULL if there is */
    char *perf_cause;
    const char *cure;
    bool perf_sees_kernel;
    uint32_t ring_bytes;
    char *unavailable[FEATURE_COUNT]; /* the helper's sentence on each; or NULL */
    GArray *fds[HELPER_DESCRIPTOR_COUNT];
} Privileges;

/* Fails only if the user asked for --elevate and sudo did not give it. */
Privileges *privileges_request(const RecordOptions *options, GError **error);
void privileges_free(Privileges *privileges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Privileges, privileges_free)

/* The passed descriptor of that kind and number, which the privileges still own; or -1. */
int privileges_fd(const Privileges *privileges, HelperDescriptor kind, size_t number);

/* Starts a helper that serves many recorders. Returns their `helper_fd`, or -1. It exits once that
 * is closed. */
int privileges_start_standing_helper(GError **error);

const char *access_name(Access access);

/* Where the helper is, beside this program. */
char *privileges_helper_path(void);
