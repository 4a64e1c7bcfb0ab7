/* Reads a file that a FUSE server of its own is slow to give. The mount is private to it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static void reply(int device, const struct fuse_in_header *request, void *body, size_t size_bytes)
{
    struct fuse_out_header header = {sizeof header + size_bytes, body ? 0 : -ENOSYS,
                                     request->unique};
    if (writev(device, (struct iovec[]){{&header, sizeof header}, {body, size_bytes}}, 2) < 0)
        _exit(1);
}

#define REPLY(type, ...) reply(device, request, &(struct type){__VA_ARGS__}, sizeof(struct type))

static void serve(int device)
{
    static _Alignas(struct fuse_in_header) char buffer[1 << 16];
    const struct fuse_in_header *request = (const void *)buffer;
    while (read(device, buffer, sizeof buffer) > 0) {
        if (request->opcode == FUSE_INIT) {
            REPLY(fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION);
        } else if (request->opcode == FUSE_LOOKUP) {
            REPLY(fuse_entry_out, .nodeid = 2, .attr_valid = 1000,
                  .attr = {.ino = 2, .size = 4, .mode = S_IFREG | 0444, .nlink = 1});
        } else if (request->opcode == FUSE_OPEN) {
            REPLY(fuse_open_out, .open_flags = FOPEN_DIRECT_IO);
        } else if (request->opcode == FUSE_READ) {
            usleep(50000);
            reply(device, request, "data", 4);
        } else {
            reply(device, request, NULL, 0);
        }
    }
}

int main(void)
{
    char options[100];
    int device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mkdir("served", 0700) != 0 || mount("served", "served", "fuse", 0, options) != 0)
        return 1;
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve(device);
        return 0;
    }
    close(device);
    char bytes[4];
    return read(open("served/file", O_RDONLY), bytes, sizeof bytes) != sizeof bytes;
}
