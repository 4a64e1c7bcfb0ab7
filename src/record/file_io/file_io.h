/* Turns the records of the kernel's programs for file I/O into calls, requests and drives. */
#pragma once

#include "protocol/kernel_io.h"
#include "record/kernel/bpf_records.h"
#include "store/streams/rows_io.h"

FileIo *file_io_new(Builder *builder, BpfRecords *records);

/* Takes a record of a KernelIoType. */
void file_io_handle(FileIo *io, const struct KernelRecord *record, size_t size_bytes);

/* Takes a context switch, which shows whether a read waited for a drive. */
void file_io_note_switch(FileIo *io, const struct KernelRecord *record);

void file_io_drain(FileIo *io, int64_t watermark_ns);

/* Ends what is still going on, and frees. */
void file_io_finish(FileIo *io, int64_t end_ns);
