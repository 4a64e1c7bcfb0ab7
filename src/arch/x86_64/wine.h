/* Wine runs Linux code on a second stack. Its dispatcher saves the Windows side's registers there,
 * in a "syscall frame", to which the thread's environment block (TEB) points. */
#pragma once

#define TEB_POINTER_FIELD gsbase /* of struct thread_struct */
#define TEB_STACK_TOP_WORD 1
#define TEB_STACK_BOTTOM_WORD 2
#define TEB_SELF_WORD 6
#define TEB_FRAME_OFFSET 0x378
#define TEB_FRAME_OFFSET_IN_WINE_8 0x328

#define SYSCALL_FRAME_PC_OFFSET 0x70
#define SYSCALL_FRAME_SEGMENT_OFFSET 0x78
#define SYSCALL_FRAME_STACK_OFFSET 0x88
#define SYSCALL_FRAME_BYTES 0xa0 /* up to the last register */
#define SYSCALL_FRAME_SEGMENT 0x33
