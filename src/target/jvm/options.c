/* Under --jit java the agent is preloaded, and adds the launch's switches to JAVA_TOOL_OPTIONS as a
 * JVM reads it. In the environment itself they would also reach a JVM that cannot load the agent,
 * in a sandbox or as another user, and that JVM would refuse to start. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/jit_switches.h"
#include "protocol/jvm_archive.h"

/* Calls nothing, since allocators and sanitizers read their variables before they are ready. */
static char *after(const char *text, const char *start)
{
    for (; *start; text++, start++) {
        if (*text != *start)
            return NULL;
    }
    return (char *)text;
}

static char *find_variable(const char *name)
{
    for (char **entry = environ; *name && entry && *entry; entry++) {
        char *rest = after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static bool writes_archive(void)
{
    bool writes = jvm_environment_asks_for_archive(environ);
    FILE *words = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    for (size_t size_bytes = 0; words && getdelim(&word, &size_bytes, '\0', words) > 0;)
        writes = writes || jvm_word_asks_for_archive(word);
    free(word);
    if (words)
        fclose(words);
    return writes;
}

/* The user's options come last, and so prevail. A JVM asks once or twice, and keeps the answer. */
__attribute__((visibility("default"))) char *getenv(const char *name)
{
    char *value = find_variable(name), *longer;
    const char *rest = after(name, "JAVA_TOOL_OPTIONS");
    const char *added = rest && !*rest ? find_variable(JVM_OPTIONS_VARIABLE) : NULL;
    return added && !writes_archive() && asprintf(&longer, "%s %s", added, value ? value : "") >= 0
               ? longer
               : value;
}
