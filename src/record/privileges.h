/* Finds out what the kernel allows, and holds the descriptors that the privileged helper gave. */
#pragma once

#include <glib.h>

#include "protocol/helper.h"
#include "record/options.h"

typedef struct Grant {
    Access access;
    char *bpf_cause; /* why there is no BPF, or no perf_event; NULL if there is */
    char *perf_cause;
    const char *cure;
    bool perf_sees_kernel;
    uint32_t ring_bytes;
    GPtrArray *lacks; /* sentences from the helper */
    GArray *fds[HELPER_GIFT_COUNT];
} Grant;

/* Fails only if the user asked for --elevate and sudo did not give it. */
Grant *grant_request(const RecordOptions *options, GError **error);
void grant_free(Grant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grant, grant_free)

/* The gift's descriptor of that number, which stays the grant's; or -1. */
int grant_fd(const Grant *grant, HelperGift gift, size_t number);

/* Starts a helper that serves many recorders. Returns their `helper_fd`, or -1. It exits once that
 * is closed. */
int grant_start_standing_helper(GError **error);

const char *access_name(Access access);

/* Where the helper is, beside this program. */
char *grant_helper_path(void);
