/* Finds the file that the current task has mapped at the address of its fault. */
#pragma once

#include "kernel/bpf/file_paths.h"

/* A pointer to a node of a maple tree has the node's type in its low byte. */
#define NODE_TAG_MASK 0xffULL
#define NODE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define NODE_LEAF 1
#define NODE_WITH_GAPS 3
#define PIVOT_COUNT 15
#define PIVOT_COUNT_WITH_GAPS 9
#define TREE_DEPTH_LIMIT 8
#define WALK_TRIES 3

struct MappedPlace {
    __u64 file;
    __u64 offset; /* less the address */
};

static __always_inline void describe_mapping(const struct vm_area_struct *mapping,
                                             struct MappedPlace *place)
{
    place->file = read_word(&mapping->vm_file);
    place->offset = read_word(&mapping->vm_pgoff) * PAGE_BYTES - read_word(&mapping->vm_start);
}

static long read_mapping(__attribute__((unused)) struct task_struct *task,
                         struct vm_area_struct *mapping, struct MappedPlace *place)
{
    describe_mapping(mapping, place);
    return 0;
}

/* A node has its parent, then the last address of each slot but the last, then the slots. */
__noinline __u64 child_of_node(__u64 node, __u64 address)
{
    const __u64 *pivots = (__u64 *)(node & ~NODE_TAG_MASK) + 1;
    __u32 count = NODE_TYPE(node) == NODE_WITH_GAPS ? PIVOT_COUNT_WITH_GAPS : PIVOT_COUNT;
    __u32 slot = 0;
    while (slot < count && read_word(pivots + slot) < address)
        slot++;
    return read_word(pivots + count + slot);
}

/* The walk takes no lock and may go astray, so its result is checked. The fault keeps the mapping
 * alive. Returns 0 before Linux 6.1, which has no such tree. */
__noinline __u64 walk_to_mapping(__u64 address)
{
    struct mm_struct___tree *memory = (void *)read_word(&bpf_get_current_task_btf()->mm);
    if (!bpf_core_field_exists(memory->mm_mt))
        return 0;
    __u64 entry = (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);
    bool is_node = true;
    for (int depth = 0; depth < TREE_DEPTH_LIMIT && is_node; depth++) {
        is_node = NODE_TYPE(entry) != NODE_LEAF;
        entry = child_of_node(entry, address);
    }
    struct vm_area_struct *mapping = (void *)entry;
    bool holds = read_word(&mapping->vm_mm) == (__u64)memory &&
                 read_word(&mapping->vm_start) <= address && address < read_word(&mapping->vm_end);
    return holds ? entry : 0;
}

/* The kernel's own search gives up while another thread is changing the mappings. */
static __always_inline bool find_mapped_place(__u64 address, struct MappedPlace *place)
{
    if (bpf_find_vma(bpf_get_current_task_btf(), address, read_mapping, place, 0) == 0)
        return true;
    __u64 mapping = 0;
    for (int try = 0; try < WALK_TRIES && !mapping; try++)
        mapping = walk_to_mapping(address);
    if (!mapping)
        return false;
    describe_mapping((void *)mapping, place);
    return true;
}
