#include "target/vulkan/unknown.h"

#include <string.h>

#include "target/vulkan/commands.h"

#define PREFIX "vkCmd"

/* What a command does, to judge by the verb in its name. */
typedef enum Effect {
    EFFECT_NONE, /* it sets state, or is inside a pass */
    EFFECT_ACTION,
    EFFECT_PASS_BEGIN,
    EFFECT_PASS_END,
    EFFECT_UNCERTAIN
} Effect;

typedef struct Unknown {
    char name[VK_MAX_EXTENSION_NAME_SIZE];
    Effect effect;
} Unknown;

extern const char unknown_stubs[UNKNOWN_LIMIT][UNKNOWN_STUB_BYTES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Unknown unknowns[UNKNOWN_LIMIT];

static Effect effect_of(const char *name)
{
    static const char *const registered[] = {REGISTERED_COMMANDS};
    static const struct {
        const char *verb;
        Effect effect;
    } verbs[] = {{"SetEvent", EFFECT_ACTION},
                 {"Set", EFFECT_NONE},
                 {"Bind", EFFECT_NONE},
                 {"Push", EFFECT_NONE},
                 {"Draw", EFFECT_NONE},
                 {"Build", EFFECT_ACTION},
                 {"Convert", EFFECT_ACTION},
                 {"Copy", EFFECT_ACTION},
                 {"Decompress", EFFECT_ACTION},
                 {"Dispatch", EFFECT_ACTION},
                 {"ExecuteGenerated", EFFECT_ACTION},
                 {"Fill", EFFECT_ACTION},
                 {"Preprocess", EFFECT_ACTION},
                 {"Trace", EFFECT_ACTION},
                 {"Update", EFFECT_ACTION},
                 {"BeginRender", EFFECT_PASS_BEGIN},
                 {"EndRender", EFFECT_PASS_END}};
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return EFFECT_NONE;
    for (size_t index = 0; index < COUNT_OF(registered); index++) {
        if (strcmp(name, registered[index]) == 0)
            return EFFECT_NONE;
    }
    for (size_t index = 0; index < COUNT_OF(verbs); index++) {
        if (strncmp(name + strlen(PREFIX), verbs[index].verb, strlen(verbs[index].verb)) == 0)
            return verbs[index].effect;
    }
    return EFFECT_UNCERTAIN;
}

PFN_vkVoidFunction unknown_hook(const char *name, bool with_actions)
{
    Effect effect = effect_of(name);
    bool is_of_pass = effect == EFFECT_PASS_BEGIN || effect == EFFECT_PASS_END;
    if (effect == EFFECT_NONE || !(with_actions || is_of_pass) ||
        strlen(name) >= sizeof unknowns->name)
        return NULL;
    pthread_mutex_lock(&lock);
    size_t number = 0;
    while (number < UNKNOWN_LIMIT && *unknowns[number].name &&
           strcmp(unknowns[number].name, name) != 0)
        number++;
    if (number < UNKNOWN_LIMIT && !*unknowns[number].name) {
        memcpy(unknowns[number].name, name, strlen(name));
        unknowns[number].effect = effect;
    }
    pthread_mutex_unlock(&lock);
    return number < UNKNOWN_LIMIT ? (PFN_vkVoidFunction)unknown_stubs[number] : NULL;
}

/* The held marks get no time, and neither do those up to the next action. */
static void doubt(Recording *recording, VkCommandBuffer commands)
{
    if (recording->is_blank)
        recording->resumes = true;
    recording_settle(recording, commands, false);
    recording->is_suspended = true;
    recording->pause_page = NULL;
}

static void follow(Recording *recording, VkCommandBuffer commands, Effect effect)
{
    if (effect == EFFECT_ACTION) {
        recording_note_action(recording, commands);
    } else if (effect != EFFECT_UNCERTAIN) {
        /* Nothing tells any more where a timestamp is allowed. */
        recording->is_muted = true;
        doubt(recording, commands);
        if (effect == EFFECT_PASS_END && !recording->will_suspend)
            recording_mark(recording, commands, GPU_MARK_PASS_END, NULL);
        recording->will_suspend = false;
    } else if (recording->is_blank) {
        doubt(recording, commands);
    }
}

PFN_vkVoidFunction unknown_note(VkCommandBuffer commands, uint32_t number)
{
    Device *device = device_of(commands);
    const Unknown *unknown = &unknowns[number];
    if (unknown->effect == EFFECT_PASS_BEGIN)
        __atomic_store_n(&device->suspends_passes, true, __ATOMIC_RELAXED);
    Recording *recording = recording_of(device, commands);
    if (recording)
        follow(recording, commands, unknown->effect);
    PFN_vkVoidFunction next = __atomic_load_n(&device->unknowns[number], __ATOMIC_RELAXED);
    if (!next) {
        next = device->GetDeviceProcAddr(device->handle, unknown->name);
        __atomic_store_n(&device->unknowns[number], next, __ATOMIC_RELAXED);
    }
    return next;
}
