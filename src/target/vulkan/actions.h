/* The commands that give the GPU work outside a render pass. None of them may come between the
 * halves of a suspended pass, so a timestamp is allowed just before each.
 *
 * The layer reads none of their arguments, and all are integers or pointers. It passes them on as
 * words, and so needs no header that is as new as the command. */
#pragma once

#include <stdbool.h>

#include "target/vulkan/functions.h"

/* Each has the number of words that follow its command buffer: 5 for all that fit in registers. */
// clang-format off
#define ACTIONS(X) \
    X(CmdPipelineBarrier, 9) X(CmdPipelineBarrier2, 5) X(CmdWaitEvents, 10) X(CmdWaitEvents2, 5) \
    X(CmdSetEvent, 5) X(CmdSetEvent2, 5) X(CmdResetEvent, 5) X(CmdResetEvent2, 5) \
    X(CmdDispatch, 5) X(CmdDispatchBase, 6) X(CmdDispatchIndirect, 5) \
    X(CmdCopyBuffer, 5) X(CmdCopyBuffer2, 5) X(CmdCopyImage, 6) X(CmdCopyImage2, 5) \
    X(CmdCopyBufferToImage, 5) X(CmdCopyBufferToImage2, 5) \
    X(CmdCopyImageToBuffer, 5) X(CmdCopyImageToBuffer2, 5) \
    X(CmdBlitImage, 7) X(CmdBlitImage2, 5) X(CmdResolveImage, 6) X(CmdResolveImage2, 5) \
    X(CmdUpdateBuffer, 5) X(CmdFillBuffer, 5) \
    X(CmdClearColorImage, 5) X(CmdClearDepthStencilImage, 5) \
    X(CmdResetQueryPool, 5) X(CmdCopyQueryPoolResults, 7) \
    X(CmdTraceRaysKHR, 7) X(CmdTraceRaysIndirectKHR, 5) X(CmdTraceRaysIndirect2KHR, 5) \
    X(CmdBuildAccelerationStructuresKHR, 5) X(CmdBuildAccelerationStructuresIndirectKHR, 5) \
    X(CmdCopyAccelerationStructureKHR, 5) X(CmdCopyAccelerationStructureToMemoryKHR, 5) \
    X(CmdCopyMemoryToAccelerationStructureKHR, 5) \
    X(CmdWriteAccelerationStructuresPropertiesKHR, 5) \
    X(CmdBuildMicromapsEXT, 5) X(CmdCopyMicromapEXT, 5) X(CmdCopyMicromapToMemoryEXT, 5) \
    X(CmdCopyMemoryToMicromapEXT, 5) X(CmdWriteMicromapsPropertiesEXT, 5) \
    X(CmdPreprocessGeneratedCommandsEXT, 5) X(CmdExecuteGeneratedCommandsEXT, 5) \
    X(CmdPreprocessGeneratedCommandsNV, 5) X(CmdExecuteGeneratedCommandsNV, 5) \
    X(CmdTraceRaysNV, 14) X(CmdBuildAccelerationStructureNV, 8) \
    X(CmdCopyAccelerationStructureNV, 5) X(CmdWriteAccelerationStructuresPropertiesNV, 5) \
    X(CmdBuildClusterAccelerationStructureIndirectNV, 5) \
    X(CmdCopyMemoryIndirectNV, 5) X(CmdCopyMemoryToImageIndirectNV, 6) \
    X(CmdDecompressMemoryNV, 5) X(CmdDecompressMemoryIndirectCountNV, 5) \
    X(CmdCuLaunchKernelNVX, 5) X(CmdOpticalFlowExecuteNV, 5) X(CmdBeginVideoCodingKHR, 5)

#define WORDS_5(type) type a, type b, type c, type d, type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_14(type) WORDS_10(type), type k, type l, type m, type n
// clang-format on

/* Only a title that a recorder launched pays for this. */
extern bool follows_actions;

#define DECLARE_ACTION(name, count)                                                                \
    void hook_##name(VkCommandBuffer commands, WORDS_##count(uint64_t));
ACTIONS(DECLARE_ACTION)

typedef struct Actions {
#define DECLARE_ACTION_POINTER(name, count) typeof(&hook_##name) next_##name;
    ACTIONS(DECLARE_ACTION_POINTER)
} Actions;
