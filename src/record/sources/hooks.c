#include "record/sources/hooks.h"

#include "base/error.h"

bool hooks_source_check(const RecordOptions *options, GError **error)
{
    (void)options;
    return error_set(error, "this version cannot hook functions; take a timing capture");
}

char **hooks_source_environment(const RecordOptions *options, char **environment)
{
    (void)options;
    return environment;
}

Source *hooks_source_new(Session *session, GError **error)
{
    hooks_source_check(session->options, error);
    return NULL;
}
