/* Finds the path of an open file from the file itself, so that no history of descriptors is needed.
 */
#pragma once

#include "kernel/bpf/file_types.h"
#include "kernel/bpf/tasks.h"
#include "protocol/kernel_io.h"

#define NAME_BYTES 256
#define PATH_STEP_LIMIT 128

/* A program may be preempted by another, but never by itself, so each has its own buffer. */
enum PathUser {
    PATH_OF_ENTER,
    PATH_OF_EXIT,
    PATH_OF_FAULT,
    PATH_OF_SUBMIT,
    PATH_OF_COMPLETE,
    PATH_USER_COUNT
};

struct PathWalk {
    __u64 dentry;
    __u64 mount;
    __u64 size_bytes;
    struct KernelPath header;
    char names[KERNEL_PATH_BYTES + NAME_BYTES];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PATH_USER_COUNT);
    __type(key, __u32);
    __type(value, struct PathWalk);
} path_walks SEC(".maps");

__u64 sent_paths[KERNEL_PATH_SLOTS];

/* Rises whenever any process renames anything, since that may be a folder above an open file. */
__u64 rename_count;

static __always_inline struct task_struct___files *current_files(void)
{
    return (void *)bpf_get_current_task_btf();
}

static __always_inline __u64 disk_bytes_so_far(void)
{
    struct task_struct___files *task = current_files();
    return bpf_core_field_exists(task->ioac.read_bytes) ? task->ioac.read_bytes : 0;
}

static __always_inline __u64 read_word(const void *address)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof word, address);
    return word;
}

static __always_inline struct file *file_of_descriptor(__u32 fd)
{
    struct fdtable *table = current_files()->files->fdt;
    return fd < table->max_fds ? (void *)read_word(table->fd + fd) : NULL;
}

/* Takes one step towards the root, and returns whether to go on. */
__noinline int walk_up(__u32 user)
{
    struct PathWalk *walk = bpf_map_lookup_elem(&path_walks, &user);
    if (!walk)
        return false;
    struct dentry *dentry = (void *)walk->dentry;
    struct mount *mount = (void *)walk->mount;
    const struct path *root = &current_files()->fs->root;
    walk->header.record.detail =
        walk->dentry == read_word(&root->dentry) && (__u64)&mount->mnt == read_word(&root->mnt);
    if (walk->header.record.detail)
        return false;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
        walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        walk->header.record.detail = walk->mount == (__u64)mount;
        return !walk->header.record.detail;
    }
    __u64 at = walk->size_bytes;
    walk->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
    if (at >= KERNEL_PATH_BYTES || walk->dentry == (__u64)dentry)
        return false;
    long size_bytes =
        bpf_probe_read_kernel_str(walk->names + at, NAME_BYTES, BPF_CORE_READ(dentry, d_name.name));
    walk->size_bytes += size_bytes > 0 ? size_bytes : 0;
    return size_bytes > 0;
}

/* Sends a `struct path`, below which lies the title's text `typed` unless that is 0. */
__noinline int send_path(__u32 user, __u64 key, __u64 path, __u64 typed)
{
    struct KernelControl *control = recording_control();
    struct PathWalk *walk = bpf_map_lookup_elem(&path_walks, &user);
    if (!control || !walk)
        return false;
    long typed_bytes =
        typed ? bpf_probe_read_user_str(walk->names, KERNEL_PATH_BYTES, (void *)typed) : 0;
    if (typed_bytes < 0)
        return false;
    walk->header = (struct KernelPath){new_record((int)KERNEL_IO_PATH), key};
    walk->size_bytes = typed_bytes;
    walk->dentry = (__u64)BPF_CORE_READ((struct path *)path, dentry);
    walk->mount = (__u64)BPF_CORE_READ((struct path *)path, mnt) -
                  __builtin_preserve_field_info(((struct mount *)0)->mnt, BPF_FIELD_BYTE_OFFSET);
    for (int step = 0; step < PATH_STEP_LIMIT && walk_up(user); step++)
        continue;

    __u64 size_bytes = walk->size_bytes;
    OPAQUE(size_bytes);
    if (size_bytes > sizeof walk->names ||
        !send(control, KERNEL_LOST_FILE_IO, &walk->header, sizeof walk->header + size_bytes))
        return false;
    sent_paths[kernel_path_slot(key)] = key;
    return true;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A copy of the start of a kernel object. A call to copy costs more than the bytes do. */
struct Head {
    __u64 words[12];
};

static __always_inline void read_head(struct Head *head, const void *object)
{
    bpf_probe_read_kernel(head, sizeof *head, object);
}

/* Reads a field from the copied head if it lies there. The verifier keeps only one branch. */
#define HEAD_FIELD(head, object, field)                                                            \
    ({                                                                                             \
        __u64 offset = __builtin_preserve_field_info((object)->field, BPF_FIELD_BYTE_OFFSET);      \
        offset <= sizeof(head) - sizeof((object)->field)                                           \
            ? *(volatile typeof((object)->field) *)((char *)&(head) + offset)                      \
            : BPF_CORE_READ(object, field);                                                        \
    })

/* Not inlined into its caller, since the frames of a chain of calls share 512 bytes of stack. */
static __noinline __u64 key_of_file(struct file *file)
{
    struct Head head;
    read_head(&head, file);
    struct inode *inode = HEAD_FIELD(head, file, f_inode);
    struct dentry *dentry = HEAD_FIELD(head, file, f_path.dentry);
    __u64 key = mix(mix(rename_count, (__u64)dentry), (__u64)HEAD_FIELD(head, file, f_path.mnt));

    read_head(&head, inode);
    __u32 type = HEAD_FIELD(head, inode, i_mode) & S_IFMT;
    if (type != S_IFREG && type != S_IFDIR && type != S_IFBLK)
        return 0;
    key = mix(mix(key, HEAD_FIELD(head, inode, i_ino)), HEAD_FIELD(head, inode, i_generation));

    read_head(&head, dentry);
    struct dentry *parent = HEAD_FIELD(head, dentry, d_parent);
    if (parent == dentry && type != S_IFDIR)
        return 0;
    key = mix(mix(key, (__u64)parent), HEAD_FIELD(head, dentry, d_name.hash_len));
    bool deleted = parent != dentry && !HEAD_FIELD(head, dentry, d_hash.pprev);
    key = mix(key, read_word(&current_files()->fs->root.dentry));
    return key << 2 | 2 | (deleted ? KERNEL_PATH_DELETED : 0);
}

/* Returns the key of a file's path, which the recorder then knows; or 0 for a pipe, a socket, a
 * terminal or the like. */
static __always_inline __u64 name_file(struct file *file, enum PathUser user)
{
    __u64 key = key_of_file(file);
    if (key && sent_paths[kernel_path_slot(key)] != key)
        send_path(user, key, (__u64)&file->f_path, 0);
    return key;
}

/* As name_file, for a name that could not be opened. */
static __always_inline __u64 name_typed(int folder_fd, __u64 typed, enum PathUser user)
{
    char first = 0;
    bpf_probe_read_user(&first, 1, (void *)typed);
    struct fs_struct *folders = (void *)read_word(&current_files()->fs);
    struct path *base = &folders->root;
    if (first != '/')
        base = folder_fd == AT_FDCWD ? &folders->pwd : &file_of_descriptor(folder_fd)->f_path;
    __u64 key = mix(bpf_ktime_get_ns(), bpf_get_current_pid_tgid()) << 2 | 2;
    return typed && send_path(user, key, (__u64)base, typed) ? key : 0;
}

#define VECTOR_LIMIT 1024

/* The bytes that a title's array of struct iovec stands for, up to what one call can move. */
__noinline int vector_bytes(__u64 address, __u64 count)
{
    __u64 total = 0;
    for (__u64 i = 0; i < VECTOR_LIMIT && i < count; i++) {
        __u64 size_bytes = 0;
        bpf_probe_read_user(&size_bytes, sizeof size_bytes, (void *)(address + i * 16 + 8));
        total += size_bytes;
    }
    return total < 0x7fffffff ? total : 0x7fffffff;
}

/* Notes how a read or a write goes to its file, and returns whether it appends. */
static __always_inline bool note_manner(struct KernelFileAccess *access, struct file *file,
                                        __u32 call_flags)
{
    __u32 flags = BPF_CORE_READ(file, f_flags);
    access->is_direct = flags & O_DIRECT;
    return access->op == KERNEL_OP_WRITE && !(call_flags & WRITE_NEVER_APPENDS) &&
           (flags & O_APPEND || call_flags & WRITE_APPENDS);
}
