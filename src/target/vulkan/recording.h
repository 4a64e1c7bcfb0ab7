/* The marks that the layer has put in one recording of a title's command buffer, and how each
 * execution of it gets timestamps of its own. */
#pragma once

#include "target/vulkan/family.h"

/* Shared by its command buffer, the primaries that execute it, and its executions in flight. Only
 * the thread that records it changes it, until it is ended. */
typedef struct Recording {
    Family *family;
    ByteArray marks;
    ByteArray calls; /* of secondaries */
    Page *pages;     /* the latest first */
    uint32_t free_slots;
    uint32_t view_count;     /* a timestamp takes a query for each view of the pass that it is in */
    bool is_simultaneous;    /* or one of its secondaries is */
    bool forbids_timestamps; /* here, Vulkan does; or the result could not be fetched */
    /* It takes no timestamps. It was begun outside a capture, so that its state is not known; or it
     * may be pending twice where only the host can reset its queries; or on two queues, where one
     * would wait for a query that the other has reset. */
    bool is_muted;
    bool will_suspend;
    bool is_suspended; /* it ends, so far, between the halves of a pass; or it may */
    Page *pause_page;  /* has the timestamp at the end of the first half, unless it is NULL */
    uint8_t pause_slot;
    /* It has no action yet, and so may come between the halves of a pass. Its marks are held until
     * the first action, whose start is their time too. */
    bool is_blank;
    bool resumes; /* its first action resumes a pass, or may */

    int reference_count; /* from here on, under the device's lock */
    struct Resolve *idle_resolves;
    struct Resolve *unfetched; /* the execution whose timestamps the host has yet to fetch */
    struct Recording *next;
} Recording;

/* What one execution needs. It can serve again, but is not recorded anew until the title is done
 * with the recording: only then is it certain that the driver no longer has it pending. */
typedef struct Resolve {
    Recording *recording;
    VkCommandBuffer before; /* resets the queries; all are null if the host does their work */
    VkCommandBuffer stamps; /* used for a blank recording: writes its timestamps */
    VkCommandBuffer after;  /* copies the timestamps to `results` */
    Page *results;
    bool is_unfetched;

    /* The rest is about its place in the batch. */
    bool is_late;    /* a pass is suspended after the recording, so that nothing can follow it */
    bool is_repeat;  /* an earlier execution has its queries, so `before` comes just ahead of it */
    bool is_copied;  /* `after` has its place */
    bool is_spoiled; /* a later execution overwrites its queries before they can be copied */
    struct Resolve *next;
} Resolve;

/* These two take the device's lock. */
Recording *recording_new(Family *family);
void recording_release(Recording *recording);

/* `label` is NULL for an end. */
void recording_mark(Recording *recording, VkCommandBuffer commands, GpuMarkKind kind,
                    const GpuLabel *label);
void recording_mark_pass(Recording *recording, VkCommandBuffer commands, VkRenderPass pass,
                         VkFramebuffer framebuffer);

/* Ends a recording's being blank: the held marks get their timestamps here, or never. */
void recording_settle(Recording *recording, VkCommandBuffer commands, bool may_stamp);

/* Call this just before a command that cannot come between the halves of a pass. */
static inline void recording_note_action(Recording *recording, VkCommandBuffer commands)
{
    recording->is_suspended = false;
    if (recording->is_blank)
        recording_settle(recording, commands, true);
}

/* Call this just before a pass is suspended. Its time serves the marks between the halves. */
void recording_pause(Recording *recording, VkCommandBuffer commands);

/* The marks of a primary that ends blank get their timestamps after it, in each execution. */
void recording_end_primary(Recording *recording);

/* Whether recording_call may add commands that must follow the earlier secondaries. */
static inline bool recording_needs_own_call(const Recording *secondary)
{
    return secondary->is_blank ? secondary->marks.size > 0
                               : secondary->is_simultaneous && secondary->pages;
}

/* Call this just before the primary's command to execute the secondary, which is NULL if it has no
 * recording. */
void recording_call(Recording *primary, VkCommandBuffer commands, Recording *secondary);

/* The rest need the device's lock. Returns NULL if memory has run out. */
Resolve *resolve_take(Recording *recording);

/* Whether the executions of the two write a query in common. It needs no lock. */
bool recordings_share_queries(const Recording *one, const Recording *other);

/* Sends the marks of a complete execution, and adds them to the counts in `done`. */
void resolve_report(Resolve *resolve, GpuDone *done);

void resolve_release(Resolve *resolve);

void recordings_free_all(Family *family);
