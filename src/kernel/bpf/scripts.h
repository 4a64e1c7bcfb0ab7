/* Sends the frames of the interpreters that the current task is running. */
#pragma once

#include "kernel/bpf/script_lua.h"
#include "kernel/bpf/script_luajit.h"
#include "kernel/bpf/script_python.h"

/* A walk takes at most the square of this many steps. */
#define STEPS_PER_ROUND 32
#define LUA_RUNTIMES (1 << SCRIPT_LUA_5_1 | 1 << SCRIPT_LUA_5_4)

/* The searches check for their end once in this many bytes, and may pass it. */
#define SCAN_STRIDE_BYTES 128

/* The two searches of `scanned`. Each returns the next phase. */
__noinline int script_search_luajit(void)
{
    struct ScriptWalk *walk = core_walk();
    for (__u64 start = 0; walk && start < SCAN_BYTES && start < walk->scanned_bytes;
         start += SCAN_STRIDE_BYTES) {
        OPAQUE(start);
#pragma unroll
        for (int i = 0; i < SCAN_STRIDE_BYTES; i += 16) {
            if (__builtin_expect(!luajit_may_be_frame((void *)walk->scanned + start + i), true))
                continue;
            int phase = luajit_try_frame(start + i);
            if (phase != WALK_SCAN)
                return phase;
        }
    }
    return WALK_SCAN;
}

__noinline int script_search_lua(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u16 mark = scrambled_pointer_mark(walk->pointer_guard);
    for (__u64 start = 0; start < SCAN_BYTES && start < walk->scanned_bytes;
         start += SCAN_STRIDE_BYTES) {
        OPAQUE(start);
#pragma unroll
        for (int i = 0; i < SCAN_STRIDE_BYTES; i += 8) {
            if (__builtin_expect(FIELD(__u16, walk->scanned, start + i) == mark, false) &&
                lua_try_handler(start + i))
                return WALK_LUA;
        }
    }
    return WALK_SCAN;
}

/* Searches the native stack up to the end of a page. One that cannot be read was never touched. */
static __always_inline int scan_step(struct ScriptWalk *walk)
{
    __u64 address = walk->scan_address & ~15ULL;
    if (address >= walk->scan_end)
        return WALK_DONE;
    bool has_luajit = walk->runtimes >> SCRIPT_LUAJIT & 1, has_lua = walk->runtimes & LUA_RUNTIMES;
    /* The first search would pass over what the second has yet to find. */
    __u64 unit_bytes = has_luajit && has_lua ? SCAN_BYTES / 8 : SCAN_BYTES;
    __u64 size_bytes = unit_bytes - (address & (unit_bytes - 1));
    bool is_last = size_bytes >= walk->scan_end - address;
    if (is_last)
        size_bytes = walk->scan_end - address;
    walk->scanned_address = address;
    walk->scanned_bytes = size_bytes;
    walk->scan_address = address + size_bytes + (is_last ? 16 : 0);
    OPAQUE(size_bytes);
    if (size_bytes > SCAN_BYTES)
        return WALK_DONE;
    bool has_overlap =
        has_luajit && !is_last &&
        READ_USER(walk->scanned, size_bytes + sizeof(struct LuajitNativeFrame), address);
    if (!has_overlap && !READ_USER(walk->scanned, size_bytes, address))
        return WALK_SCAN;
    int phase = has_luajit ? script_search_luajit() : WALK_SCAN;
    return phase == WALK_SCAN && has_lua ? script_search_lua() : phase;
}

__noinline int script_start(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u64 size_bytes = walk->stack_top ? walk->stack_top - walk->scan_address : GUESSED_STACK_BYTES;
    if (!(walk->runtimes & (LUA_RUNTIMES | 1 << SCRIPT_LUAJIT)))
        size_bytes = 0;
    if (size_bytes > SWITCH_STACK_LIMIT_BYTES)
        size_bytes = SWITCH_STACK_LIMIT_BYTES;
    walk->scan_end = size_bytes ? walk->scan_address + size_bytes : 0;
    if (walk->runtimes & LUA_RUNTIMES)
        walk->pointer_guard = peek(walk, walk->thread_pointer + POINTER_GUARD_OFFSET);
    for (int runtime = SCRIPT_PYTHON_3_11; runtime <= SCRIPT_PYTHON_3_13; runtime++) {
        walk->runtime = runtime;
        if (walk->runtimes >> runtime & 1)
            return python_start();
    }
    return WALK_SCAN;
}

/* Returns false when the walk has ended. */
__noinline int script_step(void)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return false;
    if (walk->phase == WALK_START)
        walk->phase = script_start();
    else if (walk->phase == WALK_PYTHON)
        walk->phase = python_step();
    else if (walk->phase == WALK_LUAJIT_BASE)
        walk->phase = luajit_find_base() ? WALK_LUAJIT : end_frames(walk, 0, SCRIPT_CUT);
    else if (walk->phase == WALK_LUAJIT)
        walk->phase = luajit_step();
    else if (walk->phase == WALK_LUA)
        walk->phase = walk->runtime == SCRIPT_LUA_5_1 ? lua_5_1_step() : lua_5_4_step();
    else
        walk->phase = scan_step(walk);
    return walk->phase != WALK_DONE;
}

__noinline int script_round(void)
{
    for (int step = 0; step < STEPS_PER_ROUND; step++) {
        if (!script_step())
            return false;
    }
    return true;
}

/* `record` is that of the sample or switch, which the caller sends next. */
static __always_inline void send_scripts(struct KernelControl *control,
                                         const struct KernelRecord *record, __u32 pid)
{
    __u64 process = control->scripts.processes[pid % SCRIPT_PROCESS_COUNT];
    if (process >> 32 != pid)
        return;
    struct task_struct *task = bpf_get_current_task_btf();
    struct ScriptWalk *walk = core_walk();
    struct ScriptOutput *output = core_output();
    void *ring = core_ring();
    if (!walk || !output || !ring || !has_room_for_stacks(ring) ||
        !read_user_registers(task, &walk->registers) || !RUNS_64_BIT_CODE(&walk->registers))
        return;
    walk->flags = walk->used_bytes = walk->has_open_frames = walk->state_count = walk->file =
        walk->outer_handler = 0;
    for (int id = 0; id < WINDOW_COUNT; id++)
        walk->windows[id].size_bytes = 0;
    walk->pid = pid;
    walk->runtimes = process;
    walk->thread_pointer = task->thread.THREAD_POINTER_FIELD;
    walk->scan_address = walk->registers.sp;
    walk->stack_top = usual_stack_top(task, walk->registers.sp);
    walk->phase = WALK_START;
    for (int round = 0; round < STEPS_PER_ROUND && script_round(); round++)
        continue;
    if (walk->phase != WALK_DONE && walk->phase != WALK_SCAN)
        end_frames(walk, walk->native_frame, SCRIPT_CUT);

    output->record = *record;
    output->record.type = KERNEL_SCRIPTS;
    output->record.detail = walk->flags;
    __u64 size_bytes = walk->used_bytes;
    OPAQUE(size_bytes);
    if ((size_bytes || walk->flags) && size_bytes <= SCRIPT_COPY_LIMIT_BYTES &&
        bpf_ringbuf_output(ring, output, sizeof *record + size_bytes, BPF_RB_NO_WAKEUP) != 0)
        count_loss(control, KERNEL_LOST_STACKS);
}
