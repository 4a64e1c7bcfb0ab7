/* Uses files in many ways, one for each mode. Each step moves its own number of bytes. */
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define PAGE_COUNT 64

static char bytes[PAGE_COUNT * PAGE_BYTES];

static long must(long result)
{
    if (result < 0) {
        perror("file_cases");
        exit(EXIT_FAILURE);
    }
    return result;
}

static int create(const char *name)
{
    return (int)must(open(name, O_RDWR | O_CREAT, 0600));
}

static void paths(void)
{
    must(mkdir("folder", 0700));
    int fd = (int)must(openat((int)must(open("folder", O_DIRECTORY)), "a", O_RDWR | O_CREAT, 0600));
    must(write(fd, bytes, 1));
    must(write((int)must(dup2(fd, 40)), bytes, 2));
    if (fork() == 0)
        _exit(write(40, bytes, 3) != 3);
    wait(NULL);
    must(rename("folder/a", "folder/b"));
    must(write(fd, bytes, 4));
    must(rename("folder", "moved"));
    must(write(fd, bytes, 5));
    must(unlink("moved/b"));
    must(write(fd, bytes, 6));
    must(close(fd));
    must(write(create("same number"), bytes, 7));
    must(write(create("caf\xc3\xa9 <b>\n\x1b[31m\xff"), bytes, 8));
    open("moved/./missing", O_RDONLY);
}

static void forms(void)
{
    struct iovec halves[] = {{bytes, 10}, {bytes, 20}};
    int fd = create("forms");
    must(writev(fd, halves, 2));
    must(pwrite(fd, bytes, 40, 100));
    must(pwritev2(fd, halves, 2, -1, 0));
    must(preadv(fd, halves, 2, 5));
    must(pread(fd, bytes, 50, 120));
    must(write((int)must(open("forms", O_WRONLY | O_APPEND)), bytes, 7));
    must(sendfile(create("copy"), fd, &(off_t){3}, 9));
    must(fdatasync(fd));
    read((int)must(open("forms", O_WRONLY)), bytes, 1);
    int ends[2];
    must(pipe(ends));
    must(write(ends[1], bytes, 77));
}

static int cold_file(void)
{
    int fd = create("cold");
    must(pwrite(fd, bytes, sizeof bytes, 0));
    must(fsync(fd));
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    return fd;
}

static long major_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_majflt;
}

/* Prints how many major faults the kernel counted. */
__attribute__((noinline)) static void cache(void)
{
    int fd = cold_file();
    for (int i = 0; i < 3; i++)
        must(pread(fd, bytes, PAGE_BYTES, 0));
    char *mapped = mmap(NULL, sizeof bytes - PAGE_BYTES, PROT_READ, MAP_SHARED, fd, PAGE_BYTES);
    must(madvise(mapped, sizeof bytes - PAGE_BYTES, MADV_RANDOM));
    long before = major_faults();
    for (size_t page = 0; page < PAGE_COUNT - 1; page += 8)
        (void)((volatile char *)mapped)[page * PAGE_BYTES];
    printf("%ld\n", major_faults() - before);
}

static void submit_and_wait(struct io_uring *ring, unsigned count)
{
    must(io_uring_submit_and_wait(ring, count));
    io_uring_cq_advance(ring, count);
}

static void uring(void)
{
    struct io_uring ring;
    int fds[] = {create("decoy"), cold_file(), -1};
    must(io_uring_queue_init(8, &ring, 0));
    must(io_uring_register_files(&ring, fds, 3));
    must(close(fds[1]));
    for (int round = 0; round < 2; round++) {
        for (uint64_t i = 0; i < 3; i++) {
            struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
            io_uring_prep_read(entry, 1, bytes, 100, i * 8 * PAGE_BYTES);
            entry->flags |= IOSQE_FIXED_FILE;
        }
        submit_and_wait(&ring, 3);
    }
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_openat_direct(entry, AT_FDCWD, "linked", O_RDWR | O_CREAT, 0600, 2);
    entry->flags |= IOSQE_IO_LINK;
    entry = io_uring_get_sqe(&ring);
    io_uring_prep_write(entry, 2, bytes, 11, 0);
    entry->flags |= IOSQE_FIXED_FILE;
    submit_and_wait(&ring, 2);
    io_uring_prep_nop(io_uring_get_sqe(&ring));
    submit_and_wait(&ring, 1);
}

/* Writes to a file that it opened before it was told to go on. */
static void early(void)
{
    int fd = create("early");
    puts("ready");
    fflush(stdout);
    getchar();
    must(write(fd, bytes, 9));
}

/* A request that is in flight until it is told to go on. */
static void pending(void)
{
    struct io_uring ring;
    must(io_uring_queue_init(8, &ring, 0));
    io_uring_prep_poll_add(io_uring_get_sqe(&ring), STDIN_FILENO, POLLIN);
    must(io_uring_submit(&ring));
    puts("ready");
    fflush(stdout);
    submit_and_wait(&ring, 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"paths", paths}, {"forms", forms}, {"cache", cache},
                 {"uring", uring}, {"early", early}, {"pending", pending}};
    for (int argument = 1; argument < argc; argument++) {
        for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
            if (strcmp(argv[argument], modes[i].name) == 0)
                modes[i].run();
        }
    }
    return 0;
}
