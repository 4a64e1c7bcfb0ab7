/* Where the probe's assembly finds the fields that it uses. target/probe/fast.c checks each. */
#pragma once

#define HOOK_BODY 0
#define HOOK_NUMBER 8
#define HOOK_ROLE 12

#define LIVE_MEMORY 0
#define LIVE_CAPTURE_NUMBER 8
#define LIVE_NODES 16
#define LIVE_WORDS 24
#define LIVE_RECORDER_LOCK 32

#define THREAD_CAPTURE_NUMBER 0
#define THREAD_THREAD_SLOT 8
#define THREAD_CALLS 16
#define THREAD_DEPTH_LIMIT 24
#define THREAD_CPU_ADDRESS 48

#define MEMORY_COARSE_TIME 0
#define MEMORY_SPARES_BRIEF_CALLS 4

#define SLOT_FAST_FORM 0
#define SLOT_DEPTH 4
#define SLOT_PAUSED_TICKS 16

#define CALL_SLOT 0
#define CALL_NUMBER 8
#define CALL_NODE 12
#define CALL_TIMING 16
#define CALL_HOME 20
#define CALL_START_TICKS 24
#define CALL_SHIFT 5

#define NODE_PARENT 0 /* and the number, in one word */
#define NODE_CPU 8
#define NODE_OWED_BAR 10
#define NODE_UNTIMED_LEFT 11
#define NODE_HISTOGRAM 16
#define NODE_FOLLOWER 20
#define NODE_CALLS 24
#define NODE_TIMED_CALLS 40
#define NODE_HOME 56
#define NODE_SHIFT 6

#define PASSAGE_ARGUMENT2 8
#define PASSAGE_HOOK 16 /* and the body */
#define PASSAGE_LANDING 24
#define PASSAGE_RETURN_ADDRESS 40

#define FORM_TREE 1
#define OWNER_DIED 0x40000000

/* Two frames this close are taken to be on one stack. */
#define NEAR_BYTES 0x3000
