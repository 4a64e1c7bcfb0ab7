/* The layout of a jitdump, as Linux's tools/perf/Documentation/jitdump-specification.txt has it. */
#pragma once

#include <stdint.h>

#define PERF_MAP_NAME_FORMAT "perf-%d.map"
#define JITDUMP_NAME_FORMAT "jit-%d.dump"
#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_PROCESSOR_CLOCK 1

/* In place of a file's name: that of the entry before. */
#define JITDUMP_SAME_FILE "\xff"

typedef struct JitdumpHeader {
    uint32_t magic, version, size_bytes, machine, padding, pid;
    uint64_t time_ns, flags;
} JitdumpHeader;

typedef enum JitdumpKind {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_DEBUG_INFO,
    JITDUMP_CLOSE,
    JITDUMP_UNWINDING_INFO
} JitdumpKind;

typedef struct JitdumpRecord {
    uint32_t kind, size_bytes;
    int64_t time_ns;
} JitdumpRecord;

/* The name and the code follow. */
typedef struct JitdumpLoad {
    uint32_t pid, tid;
    uint64_t virtual_address, address, size_bytes, index;
} JitdumpLoad;

/* Debug information is a function's address, a count, and so many of these, each with its file. */
typedef struct JitdumpLine {
    uint64_t address;
    uint32_t line, column;
} JitdumpLine;
