/* Events that are easily counted together with others.
 *   nested COUNT   COUNT times: "Load" inside "Parse" inside "Load", by recursion; then a "Load"
 *                  at the inner one's depth that is inside no other
 *   names COUNT    three slow events of the format "Job %d", of which one is named "Job 1"; five
 *                  quick ones of the format "Job 1"; and COUNT of "Tick %d", numbered 0 to 3 */
#include <pix3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noipa)) void load(int levels)
{
    PIXBeginEvent(0, "Load");
    if (levels > 0) {
        PIXBeginEvent(0, "Parse");
        load(levels - 1);
        PIXEndEvent();
    }
    PIXEndEvent();
}

static void report_nested(long count)
{
    for (long i = 0; i < count; i++)
        load(1);
    PIXBeginEvent(0, "Other");
    PIXBeginEvent(0, "Other");
    load(0);
    usleep(1000);
    PIXEndEvent();
    PIXEndEvent();
}

static void report_names(long count)
{
    for (int i = 0; i < 5; i++) {
        PIXBeginEvent(0, "Job 1");
        PIXEndEvent();
    }
    for (int i = 0; i < 3; i++) {
        PIXBeginEvent(0, "Job %d", i);
        usleep(i == 1 ? 400000 : 1000);
        PIXEndEvent();
    }
    for (long i = 0; i < count; i++) {
        PIXBeginEvent(0, "Tick %d", (int)(i % 4));
        PIXEndEvent();
    }
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    (strcmp(arguments[1], "nested") == 0 ? report_nested
                                         : report_names)(strtol(arguments[2], NULL, 10));
    return 0;
}
