/* Sorts any number of a trace's items in bounded memory, through a temporary file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum ItemKind {
    ITEM_SPAN,
    ITEM_UNFINISHED_SPAN,
    ITEM_FLOW_END,
    ITEM_MARKER,
    ITEM_COUNTER,
    ITEM_SAMPLE,
    ITEM_LOOSE_SAMPLE, /* one without a pid, whose lane is a number for its tid */
    ITEM_BEGIN,
    ITEM_END
} ItemKind;

typedef struct Item {
    int64_t time_ns;
    union {
        int64_t
            duration_ns;  /* of a span; for a flow's end, its rank among the spans of its instant */
        int64_t event_id; /* of a flow's end, once it is bound */
        double value;     /* of a counter */
        uint64_t pair_key; /* what an async begin and its end share */
        uint64_t node_key; /* of a sample's innermost frame */
    };
    uint32_t lane : 28; /* a thread's id, or a counter's */
    uint32_t kind : 4;
    uint32_t site_id;
    int32_t number; /* the site's argument */
    /* For a begin or an end, a hash of its name, or 0. For an async span, a hash of its id, since
     * only those of one id nest. For another span, its depth if that is known. For a bound
     * end of a flow, its FlowRole. */
    uint32_t group;
    uint32_t details;     /* the place in a Spill of its arguments or its FlowDetails, or 0 */
    uint32_t end_details; /* the same for the arguments that came with a span's end */
} Item;

/* Compares two Items; the third argument is NULL. */
typedef int ItemOrder(const void *first, const void *second, void *unused);

typedef struct Sorter Sorter;

Sorter *sorter_new(ItemOrder *order, GError **error);
void sorter_free(Sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

void sorter_add(Sorter *sorter, const Item *item);

/* Ends the adding. Equal items are visited in the order that they came in. */
bool sorter_drain(Sorter *sorter, void (*visit)(const Item *item, void *context), void *context,
                  GError **error);
