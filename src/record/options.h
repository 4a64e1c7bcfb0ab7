/* What the user asked of a recording. */
#pragma once

#include <sys/types.h>

#include "base/parameter.h"

typedef enum Scope {
    SCOPE_MACHINE,
    SCOPE_TREE
} Scope;

/* What the kernel lets the recorder see, least first. */
typedef enum Access {
    ACCESS_NONE,
    ACCESS_PERF,
    ACCESS_BPF
} Access;

typedef enum CaptureType {
    CAPTURE_TIMING,
    CAPTURE_SUMMARY,
    CAPTURE_CALLGRAPH,
    CAPTURE_INSTRUCTIONS
} CaptureType;

/* By CaptureType, and then NULL. */
#define CAPTURE_TYPE_NAMES                                                                         \
    ((const char *const[]){"timing", "summary", "callgraph", "instructions", NULL})

/* The length of a ring that only its memory limits. */
#define ENDLESS_RING_NS (INT64_C(1) << 60)

/* The type of an option's field, by its ParameterKind. A text or a list is NULL if not given. */
#define OPTION_FIELD_TEXT const char *
#define OPTION_FIELD_LIST char **
#define OPTION_FIELD_LINES char **
#define OPTION_FIELD_INTEGER int
#define OPTION_FIELD_MEGABYTES int64_t
#define OPTION_FIELD_COUNT int64_t
#define OPTION_FIELD_DURATION int64_t
#define OPTION_FIELD_FLAG bool
#define OPTION_FIELD_CHOICE int

typedef struct RecordOptions {
#define OPTION(field, name, kind, ...) OPTION_FIELD_##kind field;
#include "record/options.def"
#undef OPTION
    char **command;           /* to launch; NULL to attach */
    const char *command_line; /* the recorder's own, for the metadata */
    bool switch_stacks;
} RecordOptions;

/* Where Home's form offers an option. */
typedef enum FormPlace {
    FORM_MAIN,
    FORM_ADVANCED,
    FORM_CUSTOM, /* the page has a control made for the option */
    FORM_NONE    /* Home's routes refuse the option */
} FormPlace;

typedef struct RecordOption {
    const Parameter *parameter;
    size_t offset;       /* of the field in RecordOptions */
    unsigned types;      /* a bit for each CaptureType that takes the option; 0 for all */
    unsigned form_types; /* the same for Home's form, where that offers the option for fewer */
    Access access;       /* without this access, the option has no effect */
    FormPlace form;
    const char *label; /* in the form; NULL for the parameter's help */
    const char *hint;  /* in the form: a flag's cost, or an empty field's placeholder */
} RecordOption;

/* Both are in the order of options.def, and end with an entry of zeros. */
extern const Parameter record_parameters[];
extern const RecordOption record_options[];

/* Reads and checks the options in `given`, except for what is to be recorded. The texts stay those
 * of `given`. `options` is to be cleared even after a failure. */
bool record_options_read(RecordOptions *options, GHashTable *given, GError **error);
void record_options_clear(RecordOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordOptions, record_options_clear)

static inline bool hooks_functions(const RecordOptions *options)
{
    return options->type != CAPTURE_TIMING || options->tracked || options->brackets ||
           options->frame_function || options->saved_lists;
}

/* Whether only a window of the recording is kept, which the title's own calls decide. */
static inline bool listens(const RecordOptions *options)
{
    return options->function || options->on_begin_capture;
}

/* A thousandth off the round figure, so that samples drift across work that repeats on a timer. */
static inline int64_t sample_period_ns(const RecordOptions *options)
{
    return options->sample_rate_hz ? INT64_C(999000000) / options->sample_rate_hz : 0;
}
