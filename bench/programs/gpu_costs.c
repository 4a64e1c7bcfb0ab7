/* What the Vulkan layer adds, in CPU time of the calling thread. Two devices in one process, one
 * with the layer and one without, take turns at short bursts, so that noise falls on both alike.
 *
 *     gpu_costs submit|label|frame ROUNDS   prints the median ns of the floor and with the layer
 *     gpu_costs memory FRAMES               prints the kB that this process and its parent grew by
 */
#include <string.h>
#include <unistd.h>

#include "../../tests/programs/gpu/gpu_kit.h"

#define SUBMITS_PER_BURST 32
#define LABELS_PER_BURST 512
#define LABELS_PER_FRAME 8
#define COMMANDS_PER_LABEL 16

typedef struct Side {
    typeof(gpu) gpu;
    bool has_layer;
    VkFence fence;
    VkQueryPool queries;
    VkCommandBuffer commands;
    VkCommandBuffer bracketed[3];
    double *costs_ns;
} Side;

static void side_open(Side *side, bool has_layer)
{
    setenv("VK_INSTANCE_LAYERS", has_layer ? "VK_LAYER_TICKSCOPE_timing" : "", true);
    gpu_open(1, false);
    *side = (Side){.gpu = gpu, .has_layer = has_layer, .fence = new_fence()};
    side->commands = new_commands(0, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    CHECK(vkCreateQueryPool(gpu.device,
                            INFO(VkQueryPoolCreateInfo, QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = 2 * LABELS_PER_BURST),
                            NULL, &side->queries));
    for (int place = 0; place < 3; place++) {
        VkCommandBuffer commands = side->bracketed[place] =
            begin_commands(new_commands(0, VK_COMMAND_BUFFER_LEVEL_PRIMARY),
                           VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
        if (place == 0)
            vkCmdResetQueryPool(commands, side->queries, 0, 2);
        if (place != 1)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, side->queries,
                                place / 2);
        CHECK(vkEndCommandBuffer(commands));
    }
}

/* Each of these returns how many it did. Without the layer, the first two take timestamps. */
static int submits(const Side *side)
{
    for (int count = 1; count <= SUBMITS_PER_BURST; count++)
        CHECK(submit_all(0, side->bracketed + side->has_layer, side->has_layer ? 1 : 3,
                         count == SUBMITS_PER_BURST ? side->fence : VK_NULL_HANDLE));
    wait_and_reset(side->fence);
    return SUBMITS_PER_BURST;
}

static void run_commands(const Side *side)
{
    CHECK(vkEndCommandBuffer(side->commands));
    submit(0, side->commands, side->fence);
    wait_and_reset(side->fence);
}

static int labels(const Side *side)
{
    VkCommandBuffer commands = begin_commands(side->commands, 0);
    VkPipelineStageFlagBits stage = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    if (!side->has_layer)
        vkCmdResetQueryPool(commands, side->queries, 0, 2 * LABELS_PER_BURST);
    for (int label = 0; label < LABELS_PER_BURST; label++) {
        if (!side->has_layer)
            vkCmdWriteTimestamp(commands, stage, side->queries, 2 * label);
        gpu.begin_label(commands, LABEL("Shadow cascade"));
        if (!side->has_layer)
            vkCmdWriteTimestamp(commands, stage, side->queries, 2 * label + 1);
        gpu.end_label(commands);
    }
    run_commands(side);
    return LABELS_PER_BURST;
}

static int frame(const Side *side)
{
    VkCommandBuffer commands = begin_commands(side->commands, 0);
    for (int label = 0; label < LABELS_PER_FRAME; label++) {
        gpu.begin_label(commands, LABEL("Pass"));
        for (int command = 0; command < COMMANDS_PER_LABEL; command++)
            vkCmdFillBuffer(commands, gpu.scratch, 0, 4, command);
        gpu.end_label(commands);
    }
    run_commands(side);
    return 1;
}

static int compare_costs(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void compare(int (*burst)(const Side *side), int rounds)
{
    Side sides[2];
    for (int has_layer = 0; has_layer < 2; has_layer++) {
        side_open(&sides[has_layer], has_layer);
        sides[has_layer].costs_ns = calloc(rounds, sizeof(double));
    }
    for (int turn = 0; turn < 2 * rounds; turn++) {
        const Side *side = &sides[turn % 2];
        gpu = side->gpu;
        long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        int count = burst(side);
        side->costs_ns[turn / 2] = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / count;
    }
    for (int has_layer = 0; has_layer < 2; has_layer++) {
        qsort(sides[has_layer].costs_ns, rounds, sizeof(double), compare_costs);
        printf("%f ", sides[has_layer].costs_ns[rounds / 2]);
        free(sides[has_layer].costs_ns);
    }
}

static long private_kb(pid_t pid)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "r");
    text[fread(text, 1, sizeof text - 1, status)] = '\0';
    fclose(status);
    return strtol(strstr(text, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
}

/* From a fifth of the way, when buffers have reached their sizes, to the end. */
static void measure_growth(int frame_count)
{
    Side side;
    side_open(&side, true);
    long own_kb = 0, parent_kb = 0;
    for (int count = 0; count < frame_count; count++) {
        if (count == frame_count / 5) {
            own_kb = private_kb(getpid());
            parent_kb = private_kb(getppid());
        }
        frame(&side);
    }
    printf("%ld %ld", private_kb(getpid()) - own_kb, private_kb(getppid()) - parent_kb);
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (count <= 0)
        return 2;
    if (strcmp(argv[1], "memory") == 0)
        measure_growth(count);
    else
        compare(strcmp(argv[1], "submit") == 0  ? submits
                : strcmp(argv[1], "label") == 0 ? labels
                                                : frame,
                count);
    return 0;
}
