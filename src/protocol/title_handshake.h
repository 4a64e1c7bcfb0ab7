/* How a title and a recorder find each other. Titles ship old runtimes, so all of this is fixed:
 * a later version adds fields at the ends, and the recorder goes on reading the earlier ones.
 *
 * 1. A runtime maps a doorbell: a small file of its own user's in /dev/shm. Its name is random, so
 *    nobody else can take it first.
 * 2. A recorder listens on a socket in /dev/shm, then rings by writing to each doorbell.
 * 3. At its first event, and at the first after each ring, a title looks for those sockets. It
 * makes sealed memory, sends that in a hello, and starts to record without waiting for an answer.
 * 4. A recorder that has the title in scope claims the memory, and any other declines it. So one
 *    that is slow, stopped or out of scope takes nothing from the one that wants the title.
 * 5. Where several recorders have a title in scope, it goes to the one with the highest
 *    TitlePrecedence. They settle that among themselves, from each other's listings. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define TITLE_PROTOCOL_VERSION 2                 /* which added scopes and actions */
#define TITLE_MAGIC UINT64_C(0x65706f63736b6974) /* "tikscope" */

#define TITLE_FOLDER "/dev/shm"
#define TITLE_DOORBELL_PREFIX "tickscope-doorbell-"

typedef struct TitleDoorbell {
    uint64_t magic;
    uint64_t generation; /* random, with the top bit clear */
} TitleDoorbell;

/* A socket's name is this prefix and then the fields of a TitleListing, in order, each as 16
 * hexadecimal digits for the token and 8 for the others. The recorder also listens on the abstract
 * address that has the token alone, for titles that have no such folder. */
#define TITLE_SOCKET_PREFIX "tickscope-recorder-"
#define TITLE_TOKEN_DIGITS 16
#define TITLE_FIELD_DIGITS 8

typedef struct TitleListing {
    uint64_t token;   /* random, with the top bit clear; never 0 */
    uint32_t version; /* the latest that the recorder reads */
    uint32_t memory_mb;
    uint32_t pid_namespace; /* the inode of the recorder's */
    uint32_t root_pid;      /* the process launched or attached to, in that namespace */
} TitleListing;

/* In a listing's version: the recorder may hold titles that it would give up to another. */
#define TITLE_LISTING_YIELDS (UINT32_C(1) << 31)
/* In a listing's root_pid, so that no title takes itself for the root of a monitor. */
#define TITLE_LISTING_MONITOR (UINT32_C(1) << 31)

typedef enum TitlePrecedence {
    TITLE_OUTSIDE_TREE,
    TITLE_IN_MONITORED_TREE, /* of a recorder that only feeds the System Monitor */
    TITLE_IN_RECORDED_TREE
} TitlePrecedence;

/* The one message from a recorder that has just attached to each that yields. The receiver gives
 * up the titles for which the sender has precedence, and then hangs up. */
#define TITLE_YIELD_REQUEST UINT64_C(0x646c6569796b6974) /* "tikyield" */

/* A title that can make no doorbell in the folder makes one in a System V shared memory segment.
 * The folder may have no room for a socket either, so each recorder keeps its listing there. */
#define TITLE_SEGMENT_LISTING_COUNT 32
typedef struct TitleSegment {
    TitleDoorbell doorbell;
    TitleListing listings[TITLE_SEGMENT_LISTING_COUNT]; /* a free one has no token */
} TitleSegment;
#define TITLE_SEGMENT_BYTES 4021 /* an odd size, by which recorders pick these segments out */

/* A title that can join no recorder, because of its seccomp filter, maps a memfd of this name. */
#define TITLE_SANDBOX_MARK "tickscope-sandboxed"

/* Holds the token of the recorder that launched this process or an ancestor; or "off". */
#define TITLE_VARIABLE "TICKSCOPE_RECORDER"

#define TITLE_MEMORY_DEFAULT_MB 128
#define TITLE_MEMORY_LIMIT_MB 1024

typedef enum TitleHelloKind {
    TITLE_HELLO_OFFER = 1, /* comes with the descriptor of the memory */
    TITLE_HELLO_TAKEN,     /* the title reports to another recorder */
    TITLE_HELLO_FAILED     /* the title could not make the memory */
} TitleHelloKind;

/* Why a title believes that it is in a recorder's scope. */
typedef enum TitleRelation {
    TITLE_RELATION_NONE,
    TITLE_RELATION_LAUNCHED, /* the title's environment has the recorder's token */
    TITLE_RELATION_FORKED,   /* the recorder had the title's parent */
    TITLE_RELATION_NAMED     /* the title is the listing's root */
} TitleRelation;

typedef enum TitleClockKind {
    TITLE_CLOCK_MONOTONIC,
    TITLE_CLOCK_TSC
} TitleClockKind;

/* The one message of a SOCK_SEQPACKET connection. A connection with none tests for life. */
typedef struct TitleHello {
    uint64_t magic;
    uint32_t version;
    uint32_t kind;
    uint32_t clock;
    uint32_t detail; /* by kind: a TitleRelation; the other recorder's pid, or 0; errno */
    uint64_t ticks;
} TitleHello;
static_assert(sizeof(TitleHello) == 32, "released");

#define TITLE_OWNER_NONE 0
#define TITLE_OWNER_CLOSED UINT64_MAX

/* The start of the title's memory in every version. Only recorders write the claim. `owner` goes
 * from none to a token, by compare and swap, and from there to closed. */
typedef struct TitleClaim {
    uint64_t owner;
    uint32_t owner_pid; /* in the owner's namespace; for messages only */
    uint32_t declined_count;
} TitleClaim;
