/* The marks that the layer has put in one recording of a title's command buffer, and how each
 * execution of it gets timestamps of its own. */
#pragma once

#include "vulkan/family.h"

/* Shared by its command buffer, the primaries that execute it, and its executions in flight. Only
 * the thread that records it changes it, until it is ended. */
typedef struct Recording {
    Family *family;
    Bytes marks;
    Bytes calls; /* of secondaries */
    Page *pages; /* the latest first */
    uint32_t free_slots;
    uint32_t view_count;     /* a timestamp takes a query for each view of the pass that it is in */
    bool is_simultaneous;    /* or one of its secondaries is */
    bool forbids_timestamps; /* here, Vulkan does; or the result could not be fetched */
    bool is_muted; /* it was begun outside a capture, so what state it is in is not known */
    bool will_suspend;
    bool is_suspended; /* it ends in a pass that the next command buffer resumes */

    int reference_count; /* from here on, under the device's lock */
    struct Resolve *idle_resolves;
    const Queue *queue; /* of its executions in flight */
    uint32_t flight_count;
    bool has_raced; /* on two queues at once, so they have overwritten each other's queries */
    struct Recording *next;
} Recording;

/* What one execution needs. It can serve again, but is not recorded anew until the title is done
 * with the recording: only then is it certain that the driver no longer has it pending. */
typedef struct Resolve {
    Recording *recording;
    VkCommandBuffer before; /* resets the queries */
    VkCommandBuffer after;  /* copies the timestamps to `results` */
    Page *results;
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

/* Call this just before the primary's command to execute the secondary. */
void recording_call(Recording *primary, VkCommandBuffer commands, Recording *secondary);

/* The rest need the device's lock. Returns NULL if memory has run out. */
Resolve *resolve_take(Recording *recording, const Queue *queue);

/* Sends the marks of a complete execution, and adds them to the counts in `done`. */
void resolve_report(const Resolve *resolve, GpuDone *done);

void resolve_release(Resolve *resolve);

void recordings_free_all(Family *family);
