/* Calls each function of hook_prologues.S ten times, and prints what they returned. */
#include <stdio.h>

typedef int Function(long value, void *helper);

typedef struct Trial {
    const char *name;
    Function *function;
} Trial;

extern const Trial __start_trials[], __stop_trials[];
Function helper;

int main(void)
{
    for (const Trial *trial = __start_trials; trial < __stop_trials; trial++) {
        printf("%s", trial->name);
        for (long value = 0; value < 10; value++)
            printf(" %d", trial->function(value, helper));
        printf("\n");
    }
}
