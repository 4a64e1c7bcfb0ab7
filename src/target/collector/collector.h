/* What the collectors of ITT and of NVTX share. Neither takes a lock, so a title may fork. */
#pragma once

#include <stdbool.h>

#include "tickscope.h"

#define EXPORTED __attribute__((visibility("default")))

typedef enum HandleKind {
    HANDLE_ITT_DOMAIN,
    HANDLE_ITT_STRING,
    HANDLE_ITT_COUNTER,
    HANDLE_NVTX_TEXT
} HandleKind;

/* Fills a new handle, which is zeros at first. `name` lasts as long as the handle. */
typedef void HandleFiller(void *handle, const char *name, int detail);

/* The one handle of a kind that has the name, which is never freed. NULL if the name is, or if
 * there is no memory. */
void *handle_find(HandleKind kind, const char *name, size_t size_bytes, HandleFiller *fill,
                  int detail);

/* Each thread has a stack of ranges for each domain. A `scope` is 0 if it was not recorded. Both
 * return the depth of the range, which is 0 for the outermost; a pop returns -1 if none is open. */
int range_push(const void *domain, uint64_t scope);
int range_pop(const void *domain);

/* The scope of the domain's innermost range on this thread, or 0. */
uint64_t range_scope(const void *domain);
