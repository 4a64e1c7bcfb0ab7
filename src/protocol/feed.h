/* What a recorder tells the viewer that started it, one message a packet on a SOCK_SEQPACKET
 * socket. Both are one program, so none of this is released. The viewer sends one byte back
 * before it ends the title, so that the recorder reports no crash. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Values are gathered into steps of this length, which start at multiples of the length. */
#define FEED_STEP_NS 200000000

typedef enum FeedKind {
    FEED_FRAMES,   /* frame times in nanoseconds, by the frames' ends; `text` is the format */
    FEED_COUNTER,  /* a counter of the title; `text` is the counter's name */
    FEED_BEGUN,    /* recording, or listening, began at `time_ns`, for the file `text` */
    FEED_ENDED,    /* and ended */
    FEED_SAVED,    /* the file `text` is whole, and covers `time_ns` to `end_ns` */
    FEED_CAUSE,    /* of the save that the next FEED_SAVED announces, in `text` */
    FEED_CRASHED,  /* `text` has the lines of store/read/crash.h */
    FEED_GRAPHICS, /* the title can present, and the monitor lacks the uprobes to see that */
} FeedKind;

typedef struct FeedMessage {
    int64_t kind;
    int64_t time_ns;
    int64_t end_ns;
    int64_t count;
    double sum;
    double peak;
    char text[4096]; /* only the bytes in use are sent */
} FeedMessage;
