/* Decodes all of a binary's code, to learn every way in which control can reach each address. */
#pragma once

#include "instrument/plan/pieces.h"

typedef enum Mark {
    MARK_INSTRUCTION,
    MARK_CALLED,
    MARK_REFERRED, /* by a pointer, a symbol or a table of landing pads */
    MARK_ACCESSED, /* read or written as data */
    MARK_COUNT
} Mark;

typedef enum EdgeKind {
    EDGE_JUMP, /* or running on past the piece's end */
    EDGE_BRANCH,
    EDGE_TABLE
} EdgeKind;

/* A transfer to another piece, or to the first bytes of its own. */
typedef struct Edge {
    uint64_t target;
    uint64_t source_end; /* the address past the instruction */
    uint32_t piece;      /* the source's number */
    uint8_t kind;
    bool is_in_frame; /* more than the return address is known to be on the stack */
} Edge;

typedef struct Survey {
    const Image *image;
    GArray *frames; /* of CodeFde */
    GArray *pieces;
    GArray *edges; /* by target */
    uint8_t *marks[MARK_COUNT];
} Survey;

/* The arguments must outlive it. */
Survey *survey_new(const Image *image, SymbolTable *symbols);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

bool survey_has_mark(const Survey *survey, Mark mark, uint64_t address);

static inline Piece *survey_source(const Survey *survey, const Edge *edge)
{
    return &g_array_index(survey->pieces, Piece, edge->piece);
}

/* Whether the function of this symbol returns twice. */
bool symbol_returns_twice(const char *symbol);
