#include "record/usdt/request.h"

#include "base/error.h"
#include "protocol/usdt.h"

#define PROBE "([\\w*?-]+:[\\w*?-]+) *(\\( *(?:[dxs] *(?:, *[dxs] *)*)?\\))?"

enum {
    GROUP_LABEL = 1,
    GROUP_FIRST,
    GROUP_FIRST_TYPES,
    GROUP_SECOND,
    GROUP_SECOND_TYPES
};

static void clear_request(void *data)
{
    UsdtRequest *request = data;
    g_free(request->pattern);
    g_free(request->label);
    g_free(request->types);
}

/* NULL if the group is absent. */
static char *fetch(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static void add_request(GArray *requests, const GMatchInfo *match, int group, UsdtRequest request)
{
    request.pattern = fetch(match, group);
    request.label = fetch(match, GROUP_LABEL);
    char *kept = request.types = fetch(match, group + 1);
    for (const char *at = kept; at && *at; at++) {
        if (g_ascii_isalpha(*at) && kept < request.types + USDT_ARGUMENT_LIMIT)
            *kept++ = *at;
    }
    if (kept)
        *kept = '\0';
    g_array_append_val(requests, request);
}

GArray *usdt_requests_parse(char *const *texts, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^ *(?:([^=]*[^= ]) *= *)?" PROBE "(?: *\\.\\. *" PROBE ")? *$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(UsdtRequest));
    g_array_set_clear_func(requests, clear_request);
    for (int number = 0; texts[number]; number++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (number == USDT_REQUEST_LIMIT) {
            error_set(error, "--usdt is limited to %d; use a glob such as 'python:*'", number);
            return NULL;
        }
        if (!g_regex_match(form, texts[number], 0, &match)) {
            error_set(error,
                      "--usdt '%s' names no probe; write PROVIDER:NAME, with the types of its "
                      "arguments as in python:audit(s,x), or a pair as in "
                      "python:gc__start..python:gc__done",
                      texts[number]);
            return NULL;
        }
        g_autofree char *second = fetch(match, GROUP_SECOND);
        add_request(requests, match, GROUP_FIRST,
                    (UsdtRequest){second ? USDT_BEGIN : USDT_MARKER, .number = number});
        if (second)
            add_request(requests, match, GROUP_SECOND, (UsdtRequest){USDT_END, .number = number});
    }
    return g_steal_pointer(&requests);
}
