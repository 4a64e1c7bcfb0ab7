/* Sends the frames of the interpreters that the current task is running. */
#pragma once

#include "kernel/bpf/script_lua.h"
#include "kernel/bpf/script_luajit.h"
#include "kernel/bpf/script_python.h"

/* A walk takes at most the square of this many steps. */
#define STEPS_PER_ROUND 32
#define LUA_RUNTIMES (1 << SCRIPT_LUA_5_1 | 1 << SCRIPT_LUA_5_4)

/* The two searches of `scanned`, which was read from `address`. Each returns the next phase. */
__noinline int script_search_luajit(__u64 address)
{
    struct ScriptWalk *walk = core_walk();
    for (int offset = 0; walk && offset < SCAN_BYTES; offset += 16) {
        const struct LuajitNativeFrame *frame = (void *)walk->scanned + offset;
        int phase = is_pointer(frame->state) && frame->return_address >= LEAST_ADDRESS
                        ? luajit_try_frame(offset, address + offset)
                        : WALK_SCAN;
        if (phase != WALK_SCAN)
            return phase;
    }
    return WALK_SCAN;
}

__noinline int script_search_lua(__u64 address)
{
    struct ScriptWalk *walk = core_walk();
    if (!walk)
        return WALK_DONE;
    __u64 guard = walk->pointer_guard, handler = address - JUMP_BUFFER_STACK_OFFSET - 8;
    for (int i = 0; i < SCAN_BYTES / 8; i++, handler += 8) {
        __u64 stack_pointer = unscramble_pointer(walk->scanned[i], guard);
        if (handler - stack_pointer < LUA_HANDLER_LIMIT_BYTES &&
            lua_try_handler(stack_pointer, handler))
            return WALK_LUA;
    }
    return WALK_SCAN;
}

/* Searches the next part of the native stack. A part that cannot be read was never touched. */
static __always_inline int scan_step(struct ScriptWalk *walk)
{
    __u64 address = walk->scan_address & ~15ULL;
    if (address >= walk->scan_end)
        return WALK_DONE;
    walk->scan_address = address + SCAN_BYTES;
    if (!READ_USER(walk->scanned, sizeof walk->scanned, address)) {
        __u64 size_bytes = PAGE_BYTES - address % PAGE_BYTES;
        walk->scan_address = address + size_bytes;
        OPAQUE(size_bytes);
        if (size_bytes > sizeof walk->scanned || !READ_USER(walk->scanned, size_bytes, address))
            return WALK_SCAN;
    }
    int phase = walk->runtimes >> SCRIPT_LUAJIT & 1 ? script_search_luajit(address) : WALK_SCAN;
    return phase == WALK_SCAN && walk->runtimes & LUA_RUNTIMES ? script_search_lua(address) : phase;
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
    void *ring = core_ring();
    if (!walk || !ring || !has_room_for_stacks(ring) ||
        !read_user_registers(task, &walk->registers) || !RUNS_64_BIT_CODE(&walk->registers))
        return;
    walk->record = *record;
    walk->record.type = KERNEL_SCRIPTS;
    walk->record.detail = walk->used_bytes = walk->has_open_frames = walk->state_count =
        walk->file = 0;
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

    __u64 size_bytes = walk->used_bytes;
    OPAQUE(size_bytes);
    if ((size_bytes || walk->record.detail) && size_bytes <= SCRIPT_COPY_LIMIT_BYTES &&
        bpf_ringbuf_output(ring, &walk->record, sizeof walk->record + size_bytes,
                           BPF_RB_NO_WAKEUP) != 0)
        count_loss(control, KERNEL_LOST_STACKS);
}
