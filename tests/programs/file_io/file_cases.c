/* Uses files in many ways, one for each mode. Each step moves its own number of bytes. */
#include <fcntl.h>
#include <liburing.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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
    must(pwritev2(fd, halves, 2, 0, RWF_APPEND));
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

#define SHARER_COUNT 4
#define PIECE_COUNT 1024

static int shared_input, shared_log;

/* Each piece of the input starts with its offset. The log gets the thread's id and that offset. */
static void *share(void *unused)
{
    for (long piece[PAGE_BYTES / sizeof(long)]; must(read(shared_input, piece, sizeof piece));)
        must(write(shared_log, (long[]){gettid(), piece[0]}, sizeof(long[2])));
    return unused;
}

static void shared(void)
{
    shared_input = create("pieces");
    shared_log = (int)must(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600));
    for (long offset = 0; offset < (long)PIECE_COUNT * PAGE_BYTES; offset += PAGE_BYTES)
        must(pwrite(shared_input, memcpy(bytes, &offset, sizeof offset), PAGE_BYTES, offset));
    pthread_t threads[SHARER_COUNT];
    for (int i = 0; i < SHARER_COUNT; i++)
        pthread_create(&threads[i], NULL, share, NULL);
    for (int i = 0; i < SHARER_COUNT; i++)
        pthread_join(threads[i], NULL);
}

static volatile char *map_cold_file(const char *name, size_t size_bytes, int advice)
{
    int fd = create(name);
    for (size_t done = 0; done < size_bytes; done += sizeof bytes)
        must(write(fd, bytes, sizeof bytes));
    must(fsync(fd));
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    char *mapped = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    must(madvise(mapped, size_bytes, advice));
    return mapped;
}

/* It holds the lock of the mappings nearly all the time, since each change visits many pages. */
static void *change_mappings(void *unused)
{
    size_t size_bytes = 16 * sizeof bytes;
    char *pages = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size_bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size_bytes; offset += PAGE_BYTES)
        (void)((volatile char *)pages)[offset];
    for (;; pthread_testcancel()) {
        mprotect(pages, size_bytes - PAGE_BYTES, PROT_NONE);
        mprotect(pages, size_bytes - PAGE_BYTES, PROT_READ);
    }
    return unused;
}

/* Reads each page of a cold file while another thread changes the mappings, which are many. */
static void crowded(void)
{
    volatile char *mapped = map_cold_file("crowded", 8 * sizeof bytes, MADV_RANDOM);
    for (int i = 0; i < 500; i++)
        must((long)mmap(NULL, PAGE_BYTES, i % 2 ? PROT_READ : PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_t mapper;
    pthread_create(&mapper, NULL, change_mappings, NULL);
    for (size_t offset = 0; offset < 8 * sizeof bytes; offset += PAGE_BYTES)
        (void)mapped[offset];
    pthread_cancel(mapper);
    pthread_join(mapper, NULL);
}

static long disk_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_inblock * 512;
}

/* Prints how much the kernel read, as it went ahead of a walk through a mapped file. */
static void ahead(void)
{
    size_t size_bytes = 128 * sizeof bytes;
    volatile char *mapped = map_cold_file("ahead", size_bytes, MADV_NORMAL);
    long before = disk_bytes();
    for (size_t offset = 0; offset < size_bytes; offset += PAGE_BYTES)
        (void)mapped[offset];
    printf("%ld\n", disk_bytes() - before);
}

/* Asks for 1, 2, 3 and 4 pages in advance, each in another way, and then for the first again. */
static void prefetch(void)
{
    size_t page = PAGE_BYTES;
    int fd = cold_file();
    must(readahead(fd, 0, page));
    posix_fadvise(fd, (off_t)(8 * page), (off_t)(2 * page), POSIX_FADV_WILLNEED);
    char *mapped = mmap(NULL, 8 * page, PROT_WRITE, MAP_SHARED, fd, (off_t)(16 * page));
    must(madvise(mapped + page, 3 * page, MADV_WILLNEED));
    must((long)mmap(NULL, 4 * page, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, (off_t)(60 * page)));
    must(readahead(fd, 0, page));
    must(msync(mapped, 5 * page, MS_SYNC));
}

static void aio(void)
{
    aio_context_t context = 0;
    must(syscall(SYS_io_setup, 2, &context));
    struct iocb first = {.aio_fildes = cold_file(), .aio_buf = (uintptr_t)bytes, .aio_nbytes = 1};
    struct iocb second = first;
    must(syscall(SYS_io_submit, context, 2, (struct iocb *[]){&first, &second}));
}

static void polled(void)
{
    struct io_uring ring;
    struct io_uring_cqe *completion;
    must(io_uring_queue_init(8, &ring, IORING_SETUP_SQPOLL));
    io_uring_prep_read(io_uring_get_sqe(&ring), cold_file(), bytes, 100, 0);
    must(io_uring_submit(&ring));
    must(io_uring_wait_cqe(&ring, &completion));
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

static void link_next(struct io_uring_sqe *entry, unsigned flags)
{
    entry->flags |= IOSQE_IO_LINK | flags;
}

/* The second chain opens its file into a place that still holds another. */
static void chains(void)
{
    struct io_uring ring;
    struct io_uring_sqe *entry;
    int fd = create("first"), stale = create("stale");
    must(pwrite(fd, bytes, 1000, 0));
    must(pwrite(create("second"), bytes, 1000, 0));
    must(io_uring_queue_init(8, &ring, 0));
    must(io_uring_register_files(&ring, (int[]){-1, stale}, 2));
    for (int place = 0; place < 2; place++) {
        io_uring_prep_openat_direct(entry = io_uring_get_sqe(&ring), AT_FDCWD,
                                    place ? "second" : "first", O_RDONLY, 0, place);
        link_next(entry, 0);
        io_uring_prep_read(entry = io_uring_get_sqe(&ring), place, bytes, 10, 5);
        link_next(entry, IOSQE_FIXED_FILE);
        io_uring_prep_close_direct(io_uring_get_sqe(&ring), place);
        submit_and_wait(&ring, 3);
    }
    for (int i = 0; i < 3; i++) {
        io_uring_prep_read(entry = io_uring_get_sqe(&ring), fd, bytes, 200, -1);
        link_next(entry, 0);
    }
    for (int i = 0; i < 2; i++) {
        io_uring_prep_write(entry = io_uring_get_sqe(&ring), fd, bytes, 30, 0);
        entry->rw_flags = RWF_APPEND;
        link_next(entry, 0);
    }
    int ends[2];
    must(pipe(ends));
    io_uring_prep_splice(entry = io_uring_get_sqe(&ring), fd, 7, ends[1], -1, 40, 0);
    link_next(entry, 0);
    io_uring_prep_splice(io_uring_get_sqe(&ring), ends[0], -1, stale, -1, 40, 0);
    submit_and_wait(&ring, 7);
}

/* READV_FIXED and WRITEV_FIXED, by their numbers. It prints their results. */
static void fixed_vectors(void)
{
    struct io_uring ring;
    struct iovec halves[] = {{bytes, 10}, {bytes + 10, 20}};
    int fd = create("vectors");
    must(io_uring_queue_init(8, &ring, 0));
    must(io_uring_register_buffers(&ring, &(struct iovec){bytes, PAGE_BYTES}, 1));
    for (int opcode = 61; opcode >= 60; opcode--) {
        struct io_uring_cqe *done;
        io_uring_prep_rw(opcode, io_uring_get_sqe(&ring), fd, halves, 2, 3);
        must(io_uring_submit(&ring));
        must(io_uring_wait_cqe(&ring, &done));
        printf("%d\n", done->res);
        io_uring_cqe_seen(&ring, done);
    }
}

/* Has a worker of the kernel read three cold pages. */
static void worker(void)
{
    struct io_uring ring;
    int fd = cold_file();
    must(io_uring_queue_init(8, &ring, 0));
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_read(entry, fd, bytes, 3 * PAGE_BYTES, 0);
    entry->flags |= IOSQE_ASYNC;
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
    } modes[] = {{"paths", paths},   {"forms", forms},
                 {"cache", cache},   {"uring", uring},
                 {"early", early},   {"pending", pending},
                 {"shared", shared}, {"crowded", crowded},
                 {"ahead", ahead},   {"prefetch", prefetch},
                 {"aio", aio},       {"polled", polled},
                 {"chains", chains}, {"fixed-vectors", fixed_vectors},
                 {"worker", worker}};
    for (int argument = 1; argument < argc; argument++) {
        for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
            if (strcmp(argv[argument], modes[i].name) == 0)
                modes[i].run();
        }
    }
    return 0;
}
