/* Writes a recording's modules and frames, and names the frames on a worker thread. */
#pragma once

#include "builder/stacks.h"
#include "store/write/writer.h"
#include "symbols/binary/binary.h"
#include "symbols/names/name_source.h"

typedef struct Namer Namer;
typedef struct Module Module;

Namer *namer_new(Writer *writer, char **symbol_paths);

/* Waits for the remaining names, stores them, and frees the namer with its modules. */
void namer_finish(Namer *namer, const volatile int *hurry);

/* Hands new frames to the worker, and stores a few milliseconds' worth of its answers. */
void namer_drain(Namer *namer);

/* As stacks_unnamed_since_ns. */
int64_t namer_waiting_since_ns(const Namer *namer);

/* The binary's module, which is added on first use. The binary must outlive the namer. */
Module *namer_binary_module(Namer *namer, const Binary *binary);
Module *namer_add_kernel_module(Namer *namer, int kallsyms_fd);
Module *namer_add_own_module(Namer *namer);
Module *namer_add_jit_module(Namer *namer);
Module *namer_add_unknown_module(Namer *namer);
Module *namer_add_script_module(Namer *namer, const char *language);

int64_t module_id(const Module *module);

/* The id of a frame. A new one is stored at once, and again when it has been named. */
int64_t namer_frame_id(Namer *namer, Module *module, uint64_t address);

/* A frame at the same address as a recent one, without the calls that are inlined there. */
int64_t namer_outer_frame_id(Namer *namer, int64_t frame_id);

/* The id of a frame that has no address, and whose place is known. */
int64_t namer_place_frame_id(Namer *namer, Module *module, const CodeLocation *place);

/* Stores a frame whose place the caller knows, and returns its id. With an `id` of 0 it is new. */
int64_t namer_store_frame(Namer *namer, Module *module, int64_t id, uint64_t address,
                          const CodeLocation *place);

/* For a module whose frames the caller names. */
void namer_set_quality(Namer *namer, Module *module, const NameQuality *quality);

/* Has the capture keep the machine code around a frame of a sample. */
void namer_keep_code(Namer *namer, int64_t frame_id, bool is_innermost);

/* As stacks_store_function and stacks_store_skipped. */
int64_t namer_function_id(Namer *namer, Module *module, const FunctionPlace *function,
                          const char **name);
char *namer_prefer_symbol(Namer *namer, Module *module, uint64_t address, const char *symbol);
void namer_add_skipped(Namer *namer, Module *module, uint64_t address, const char *reason);
