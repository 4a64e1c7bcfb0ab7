/* Runs a plugin that has no file: loads_without_file PLUGIN memfd|closed|unlinked. Built with
 * -DPLUGIN, it is the plugin. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef PLUGIN
static volatile long sink;

static __attribute__((noipa)) void hidden_work(void)
{
    for (long i = 0; i < 50000000; i++)
        sink++;
}

void exported_work(void)
{
    hidden_work();
    sink++;
}
#else
int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    char path[64] = "./unpacked.so";
    int is_file = strcmp(arguments[2], "unlinked") == 0;
    int fd = is_file ? creat(path, 0700) : memfd_create("plugin", 0);
    sendfile(fd, open(arguments[1], O_RDONLY), NULL, 1 << 24);
    if (!is_file)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *plugin = dlopen(path, RTLD_NOW);
    if (is_file)
        unlink(path);
    if (strcmp(arguments[2], "memfd") != 0)
        close(fd);
    ((void (*)(void))dlsym(plugin, "exported_work"))();
    puts("done");
    fflush(stdout);
    getchar();
    return 0;
}
#endif
