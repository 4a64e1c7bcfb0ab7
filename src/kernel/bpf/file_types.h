/* The kernel fields that the programs of file I/O read. A name with three underscores is another
 * version of the type that it starts with. */
#pragma once

#include "kernel/bpf/kernel_types.h"

#define S_IFMT 0170000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define S_IFREG 0100000
#define O_APPEND 02000
#define O_DIRECT 040000
#define WRITE_APPENDS 0x10       /* RWF_APPEND */
#define WRITE_NEVER_APPENDS 0x20 /* RWF_NOAPPEND */
#define AT_FDCWD (-100)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    __u64 hash_len;
    const unsigned char *name;
};

struct hlist_bl_node {
    struct hlist_bl_node **pprev;
};

struct dentry {
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    long long i_size;
    __u32 i_generation;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    long long f_pos;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path root;
    struct path pwd;
};

struct task_io_accounting {
    __u64 read_bytes;
};

struct task_struct___files {
    struct fs_struct *fs;
    struct files_struct *files;
    struct task_io_accounting ioac;
    void *worker_private;
};

struct maple_tree {
    void *ma_root;
};

struct mm_struct___tree {
    struct maple_tree mm_mt;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct mm_struct *vm_mm;
    unsigned long vm_pgoff;
    struct file *vm_file;
};

struct io_cqe {
    __u64 user_data;
    __s32 res;
    int fd;
};

struct io_wq_work {
    int cancel_seq;
};

struct io_worker {
    struct io_wq_work *cur_work;
};

struct io_kiocb {
    struct file *file;
    __u8 opcode;
    __u64 flags;
    struct io_cqe cqe;
    struct io_ring_ctx *ctx;
    struct io_wq_work work;
};

struct kiocb {
    long long ki_pos;
};

/* Each of the next four structs lies at the start of its io_kiocb. */
struct io_rw {
    struct kiocb kiocb;
    __u64 addr;
    __u32 len;
    int flags;
};

struct io_splice {
    long long off_out;
    long long off_in;
    __u64 len;
    int splice_fd_in;
    unsigned int flags;
};

struct io_open {
    __u32 file_slot;
};

struct io_close {
    int fd;
    __u32 file_slot;
};

struct io_rsrc_node {
    unsigned long file_ptr;
};

struct io_rsrc_data {
    unsigned int nr;
    struct io_rsrc_node **nodes;
};

struct io_file_table {
    struct io_rsrc_data data;
};

struct io_ring_ctx {
    unsigned int sq_entries;
    struct io_file_table file_table;
};

/* Before Linux 6.13. */
struct io_file_table___flat {
    struct io_fixed_file *files;
};

struct io_ring_ctx___flat {
    struct io_file_table___flat file_table;
    unsigned int nr_user_files;
};

struct bvec_iter {
    unsigned int bi_size;
};

struct bio {
    struct bvec_iter bi_iter;
};

struct gendisk {
    char disk_name[32];
};

struct request_queue {
    struct gendisk *disk;
};

struct request {
    struct request_queue *q;
    unsigned int cmd_flags;
    unsigned int __data_len;
};

#pragma clang attribute pop
