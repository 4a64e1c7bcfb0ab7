/* Replaces its program inside an event and a function, and works on in the new one. */
#include <tickscope.h>
#include <unistd.h>

__attribute__((noipa)) static void work(void)
{
    tickscope_begin(0, "inner");
    tickscope_end();
}

__attribute__((noipa)) static void work_on_exec(char *program)
{
    execl(program, program, "again", NULL);
}

int main(int argc, char **argv)
{
    tickscope_begin(0, argc > 1 ? "new" : "old");
    work();
    if (argc == 1)
        work_on_exec(argv[0]);
    tickscope_end();
}
