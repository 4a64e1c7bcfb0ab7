/* What one --usdt asks for: [LABEL=]PROVIDER:NAME[(TYPES)][..PROVIDER:NAME[(TYPES)]] */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define USDT_REQUEST_LIMIT 256

typedef enum UsdtRole {
    USDT_MARKER,
    USDT_BEGIN,
    USDT_END
} UsdtRole;

/* A pair gives two of these. */
typedef struct UsdtRequest {
    UsdtRole role;
    int number;    /* of its option, from 0 */
    char *pattern; /* a glob */
    char *label;   /* or NULL */
    char *types;   /* a letter for each argument; NULL shows all as numbers */
    bool is_found;
} UsdtRequest;

/* An array of UsdtRequest; or NULL, if one of the texts is malformed. */
GArray *usdt_requests_parse(char *const *texts, GError **error);
