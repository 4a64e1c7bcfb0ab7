#include "cli/output.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/command.h"

int output_finish(const Capture *capture, const GError *error)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the output: %s; send it somewhere else", g_strerror(errno));
        return STATUS_FAILED;
    }
    if (error) {
        say("%s", error->message);
        return STATUS_FAILED;
    }
    if (capture && capture_damage(capture))
        say("warning: %s", capture_damage(capture));
    return 0;
}

void output_table(const Table *table, TableFormat format)
{
    table_write(table, format, stdout);
    for (guint i = 0; format != TABLE_AS_TEXT && i < table->notes->len; i++)
        say("%s", (char *)table->notes->pdata[i]);
}
