/* The only part of Tickscope that needs privilege. It loads the kernel programs, passes descriptors
 * to the recorder and exits; it reads nothing that a title wrote. See protocol/helper.h. */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "kernel/helper/file_io.h"
#include "kernel/helper/gpu.h"
#include "protocol/helper.h"
#include "protocol/kernel_rings.h"
#include "protocol/perf.h"
#include "timing.skeleton.h"

#define ARGUMENT_COUNT 5

static int recorder = -1;

static void send_message(HelperMessage message, int fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } rights = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    struct msghdr envelope = {.msg_iov = &(struct iovec){&message, sizeof message},
                              .msg_iovlen = 1,
                              .msg_control = &rights,
                              .msg_controllen = fd < 0 ? 0 : sizeof rights};
    if (sendmsg(recorder, &envelope, MSG_NOSIGNAL) < 0)
        exit(EXIT_FAILURE);
}

static void give(HelperDescriptor descriptor_kind, int fd)
{
    send_message((HelperMessage){.descriptor_kind = descriptor_kind}, fd);
}

/* Unless `succeeded`, tells the recorder what failed, with errno, and exits. */
static void require(bool succeeded, const char *what)
{
    if (succeeded)
        return;
    HelperMessage message = {.descriptor_kind = HELPER_FAILED};
    snprintf(message.cause, sizeof message.cause, "%s (%s)", what, strerror(errno));
    send_message(message, -1);
    exit(EXIT_FAILURE);
}

/* Connects, and returns the recorder's user: the one who ran this, or who ran sudo. */
static uid_t connect_to_recorder(const char *name)
{
    struct sockaddr_un address;
    socklen_t address_bytes = helper_address(name, &address);
    struct ucred peer;
    socklen_t peer_bytes = sizeof peer;
    const char *sudo_user = getuid() == 0 ? getenv("SUDO_UID") : NULL;
    recorder = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (connect(recorder, (struct sockaddr *)&address, address_bytes) != 0 ||
        getsockopt(recorder, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) != 0 ||
        (peer.uid != getuid() && !(sudo_user && peer.uid == strtoul(sudo_user, NULL, 10)))) {
        fputs("tickscope-helper: no recorder of yours is listening\n", stderr);
        exit(EXIT_FAILURE);
    }
    return peer.uid;
}

/* In that mode no BPF program may read the kernel's memory. */
static bool is_locked_down(void)
{
    char modes[64] = "";
    int fd = open("/sys/kernel/security/lockdown", O_RDONLY);
    bool is_read = read(fd, modes, sizeof modes - 1) > 0;
    close(fd);
    return is_read && strstr(modes, "[confidentiality]");
}

static void require_privilege(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, data);
    uint64_t held = data[0].effective | (uint64_t)data[1].effective << 32;
    bool is_open = !is_locked_down();
    errno = EPERM;
    require(is_open, "the kernel's lockdown forbids BPF");
    require(held >> CAP_SYS_ADMIN & 1 || (held >> CAP_BPF & held >> CAP_PERFMON & 1),
            "BPF needs root");
    require(access("/sys/kernel/btf/vmlinux", R_OK) == 0, "this kernel has no BTF");
}

static struct timing *load_programs(int cpu_count)
{
    uint32_t ring_count = kernel_ring_count(get_nprocs());
    uint32_t ring_bytes = kernel_ring_bytes(ring_count);
    int rings[KERNEL_RING_LIMIT] = {0};
    for (uint32_t i = 0; i < ring_count; i++) {
        rings[i] = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "tickscope_ring", 0, 0, ring_bytes, NULL);
        require(rings[i] >= 0, "the kernel refused a BPF ring");
    }

    struct timing *programs = timing__open();
    require(programs, "the kernel programs are unreadable");
    programs->rodata->ring_count = ring_count;
    programs->rodata->ring_bytes = ring_bytes;
    bpf_map__set_max_entries(programs->maps.scratches, cpu_count);
    bpf_map__set_inner_map_fd(programs->maps.rings, rings[0]);
    struct utsname system;
    bool is_old = uname(&system) == 0 && strverscmp(system.release, "5.15") < 0;
    bpf_program__set_expected_attach_type(programs->progs.on_present, UPROBE_ATTACH_TYPE);
    bpf_program__set_expected_attach_type(programs->progs.on_usdt, UPROBE_ATTACH_TYPE);
    require(timing__load(programs) == 0,
            is_old ? "BPF needs Linux 5.15 or later" : "the kernel refused the BPF programs");

    /* Each update of a map of maps waits for a grace period; a batch waits once on newer kernels.
     */
    uint32_t numbers[KERNEL_RING_LIMIT];
    for (uint32_t i = 0; i < ring_count; i++) {
        numbers[i] = i;
        send_message((HelperMessage){.descriptor_kind = HELPER_RING, .size_bytes = ring_bytes},
                     rings[i]);
    }
    int table = bpf_map__fd(programs->maps.rings);
    if (bpf_map_update_batch(table, numbers, rings, &(uint32_t){ring_count}, NULL) != 0) {
        for (uint32_t i = 0; i < ring_count; i++)
            require(bpf_map_update_elem(table, &i, &rings[i], BPF_ANY) == 0, "a ring was refused");
    }
    give(HELPER_PRESENT_PROGRAM, bpf_program__fd(programs->progs.on_present));
    give(HELPER_USDT_PROGRAM, bpf_program__fd(programs->progs.on_usdt));
    give(HELPER_CONTROL, bpf_map__fd(programs->maps.control_map));
    return programs;
}

static void attach_programs(struct timing *programs)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->obj)
    {
        if (program == programs->progs.on_sample || program == programs->progs.on_present ||
            program == programs->progs.on_usdt)
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        require(link, "a tracepoint was refused");
        bool iterator = program == programs->progs.snapshot;
        int fd = iterator ? bpf_iter_create(bpf_link__fd(link)) : bpf_link__fd(link);
        require(fd >= 0, "the task iterator was refused");
        give(iterator ? HELPER_SNAPSHOT : HELPER_LINK, fd);
    }
}

/* Sampling each core costs a switch nothing, unlike an event that follows each thread. */
static void open_core_events(const struct timing *programs, int cpu, uint64_t period_ns)
{
    struct perf_event_attr attributes = perf_mapping_attributes();
    int fd = perf_open(&attributes, -1, cpu);
    if (fd < 0 && errno == ENODEV)
        return; /* the core is offline */
    require(fd >= 0, "the kernel refused a perf event");
    give(HELPER_MAPPINGS, fd);
    close(fd);
    if (period_ns == 0)
        return;

    attributes = perf_attributes();
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = period_ns;
    attributes.exclude_idle = 1;
    fd = perf_open(&attributes, -1, cpu);
    require(fd >= 0 &&
                ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(programs->progs.on_sample)) == 0,
            "the kernel refused a sampling clock");
    give(HELPER_SAMPLER, fd);
    close(fd);
}

/* Lets a user read the stacks of that user's own process where ptrace is restricted. */
static void offer_memory(unsigned long pid, uid_t user)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%lu/mem", pid);
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == user)
        give(HELPER_MEMORY, fd);
}

static _Noreturn void serve_recorder(char **argv)
{
    uid_t user = connect_to_recorder(argv[1]);
    require_privilege();
    if (!secure_getenv("TICKSCOPE_DEBUG_BPF"))
        libbpf_set_print(NULL);

    int cpu_count = libbpf_num_possible_cpus();
    require(cpu_count > 0, "the cores cannot be counted");
    struct timing *programs = load_programs(cpu_count);
    attach_programs(programs);
    if (strtoul(argv[4], NULL, 10))
        file_io_attach(programs->obj, programs->rodata->ring_count, programs->rodata->ring_bytes,
                       send_message);
    for (int cpu = 0; cpu < cpu_count; cpu++)
        open_core_events(programs, cpu, strtoull(argv[2], NULL, 10));
    gpu_open_tracepoints(strtoul(argv[5], NULL, 10), cpu_count, send_message);

    /* Whether this file shows addresses is decided by who opens it. */
    int kallsyms = open("/proc/kallsyms", O_RDONLY);
    if (kallsyms >= 0)
        give(HELPER_KALLSYMS, kallsyms);
    offer_memory(strtoul(argv[3], NULL, 10), user);
    give(HELPER_DONE, -1);

    /* Closing descriptors leaves the programs attached, as destroying the skeleton would not. */
    _exit(EXIT_SUCCESS);
}

static _Noreturn void stand(char **argv)
{
    connect_to_recorder(argv[1]);
    require_privilege();
    give(HELPER_DONE, -1);
    /* So that sudo returns, and gives the terminal back. */
    if (daemon(0, 0) != 0)
        exit(EXIT_FAILURE);
    signal(SIGCHLD, SIG_IGN);
    char request[256];
    for (ssize_t size; (size = recv(recorder, request, sizeof request - 1, 0)) > 0;) {
        request[size] = '\0';
        char *rest = request;
        char *words[1 + ARGUMENT_COUNT] = {argv[0]};
        for (int i = 1; i <= ARGUMENT_COUNT; i++)
            words[i] = strsep(&rest, " ");
        if (words[ARGUMENT_COUNT] && fork() == 0) {
            close(recorder);
            serve_recorder(words);
        }
    }
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    if (argc == 2)
        stand(argv);
    if (argc == 1 + ARGUMENT_COUNT)
        serve_recorder(argv);
    fputs("tickscope-helper is started by \"tickscope record\"\n", stderr);
    return EXIT_FAILURE;
}
