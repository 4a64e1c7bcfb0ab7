/* Engines, paging and residency, from kernel records that are built here in the kernel's formats.
 */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "protocol/title_gpu.h"
#include "record/gpu/usage.h"
#include "store/streams/rows_gpu.h"
#include "support/unit.h"

#define MS INT64_C(1000000)
#define GAME 1
#define OUTSIDER 0

#define HEAD(name, id)                                                                             \
    "name: " name "\nID: " #id "\nformat:\n"                                                       \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"                         \
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
#define FIELD(declaration, offset, size)                                                           \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define JOB_FIELDS                                                                                 \
    FIELD("__data_loc char[] name", 8, 4)                                                          \
    FIELD("u32 job_count", 12, 4)                                                                  \
    FIELD("__data_loc char[] dev", 20, 4)                                                          \
    FIELD("u64 fence_context", 24, 8) FIELD("u64 fence_seqno", 32, 8) FIELD("u64 client_id", 40, 8)
#define OLD_JOB_FIELDS                                                                             \
    FIELD("struct drm_sched_entity * entity", 8, 8)                                                \
    FIELD("struct dma_fence * fence", 16, 8) FIELD("const char * name", 24, 8)

typedef struct Recording {
    char *path;
    int fd;
    Writer *writer;
    Engines *engines;
} Recording;

/* From a mock of /sys/class/drm with those drivers, on PCI buses 3, 4 and so on. */
static GArray *cards_of(const char *drivers)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autofree char *script = g_strdup_printf(
        "cd %s; n=3; for driver in %s; do mkdir card$n renderD$n 0000:0$n:00.0; "
        "ln -s ../0000:0$n:00.0 renderD$n/device; ln -s ../$driver 0000:0$n:00.0/driver; "
        "n=$((n + 1)); done",
        root, drivers);
    assert_true(g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", script, NULL}, NULL, 0, NULL, NULL,
                             NULL, NULL, NULL, NULL));
    GArray *cards = gpu_cards_read(root);
    g_spawn_sync(NULL, (char *[]){"/bin/rm", "-r", root, NULL}, NULL, 0, NULL, NULL, NULL, NULL,
                 NULL, NULL);
    return cards;
}

static Recording start_on(const char *drivers, const char *const *formats)
{
    Recording recording = {.path = scratch_path()};
    recording.fd = open(recording.path, O_RDWR);
    recording.writer = writer_new(recording.fd);
    recording.engines = engines_new(recording.writer, cards_of(drivers));
    for (; *formats; formats++)
        engines_add_format(recording.engines, *formats);
    writer_add(recording.writer, STREAM_PROCESSES,
               &(ProcessRow){GAME, 40, .is_title = true, .name = "game"});
    writer_add_metadata(recording.writer, "start", "%ld", 0L);
    writer_add_metadata(recording.writer, "end", "%ld", 1000 * MS);
    return recording;
}

static Recording start(const char *const *formats)
{
    return start_on("amdgpu i915", formats);
}

static Capture *finish(Recording *recording)
{
    engines_free(recording->engines);
    assert_true(writer_close(recording->writer, NULL));
    writer_free(recording->writer);
    close(recording->fd);
    g_autofree char *path = recording->path;
    return capture_open(path, NULL);
}

/* The rows of a view, with the cells of `keys` joined by spaces. */
static void assert_view(Capture *capture, const char *view, const char *keys, const char *expected)
{
    g_autoptr(Table) table = view_run(view_find(view, NULL), capture, NULL, NULL, NULL);
    g_auto(GStrv) names = g_strsplit(keys, " ", 0);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int row = 0; row < table->row_count; row++) {
        for (char **name = names; *name; name++) {
            Cell cell = table_cell(table, row, *name);
            if (cell.type == CELL_TEXT)
                g_string_append(text, cell.text);
            else if (cell.type != CELL_NULL)
                g_string_append_printf(text, "%.0f",
                                       cell.type == CELL_REAL ? cell.real : (double)cell.integer);
            g_string_append_c(text, name[1] ? ' ' : ';');
        }
    }
    assert_string_equal(text->str, expected);
}

static void send_record(Recording *recording, int64_t time_ms, int64_t process_id,
                        const void *record, size_t size_bytes)
{
    engines_take_record(recording->engines, &(EngineCaller){time_ms * MS, process_id, process_id},
                        record, size_bytes);
}

static void send_job(Recording *recording, uint16_t type, int64_t time_ms, int64_t process_id,
                     uint64_t seqno, const char *ring)
{
    struct {
        uint64_t type;
        uint32_t name, job_count, hw_job_count, dev;
        uint64_t context, seqno, client_id;
        char ring[16], device[16];
    } job = {type, 48 | 16 << 16, 0, 0, 64 | 16 << 16, 77, seqno, 5, "", "0000:03:00.0"};
    g_strlcpy(job.ring, ring, sizeof job.ring);
    send_record(recording, time_ms, process_id, &job, sizeof job);
}

static void send_done(Recording *recording, int64_t time_ms, uint64_t seqno)
{
    send_record(recording, time_ms, OUTSIDER, (uint64_t[]){13, 77, seqno}, 24);
}

static void a_job_starts_when_its_ring_is_free(G_GNUC_UNUSED void **state)
{
    Recording recording = start((const char *[]){
        HEAD("drm_sched_job_queue", 11) JOB_FIELDS, HEAD("drm_sched_job_run", 12) JOB_FIELDS,
        HEAD("drm_sched_job_done", 13) FIELD("u64 fence_context", 8, 8)
            FIELD("u64 fence_seqno", 16, 8),
        "nonsense", NULL});
    send_job(&recording, 11, 1, OUTSIDER, 1, "gfx_0.0.0");
    send_job(&recording, 12, 2, OUTSIDER, 1, "gfx_0.0.0");
    send_job(&recording, 11, 3, GAME, 2, "gfx_0.0.0");
    send_job(&recording, 11, 3, GAME, 3, "comp_1.0.0");
    send_job(&recording, 12, 4, OUTSIDER, 2, "gfx_0.0.0");
    send_job(&recording, 12, 5, OUTSIDER, 3, "comp_1.0.0");
    send_done(&recording, 10, 1);
    send_done(&recording, 12, 3);
    send_done(&recording, 13, 99);
    send_record(&recording, 14, GAME, &(uint64_t){12}, 8);
    send_done(&recording, 30, 2);
    assert_int_equal(engines_polled_id(recording.engines, "0000:03:00.0", "gfx"), 0);

    g_autoptr(Capture) capture = finish(&recording);
    assert_view(capture, "gpu-engines", "engine device process jobs busy",
                "gfx_0.0.0 0000:03:00.0 game (40) 1 20000000;"
                "comp_1.0.0 0000:03:00.0 game (40) 1 7000000;");
    assert_view(capture, "lanes", "kind name track",
                "engine GPU comp_1.0.0, 0000:03:00.0 gpu-jobs;"
                "engine GPU gfx_0.0.0, 0000:03:00.0 gpu-jobs;");
    g_autoptr(Scan) scan =
        scan_new(capture, &(Selection){STREAM_GPU_JOBS, 20 * MS, .to_ns = 20 * MS});
    assert_int_equal(((const GpuJobRow *)scan_next(scan))->latency_ns, 7 * MS);
}

static void older_kernels_name_a_job_by_its_fence(G_GNUC_UNUSED void **state)
{
    Recording recording = start((const char *[]){
        HEAD("drm_sched_job", 21) OLD_JOB_FIELDS, HEAD("drm_run_job", 22) OLD_JOB_FIELDS,
        HEAD("drm_sched_process_job", 23) FIELD("struct dma_fence * fence", 8, 8), NULL});
    for (int round = 0; round < 2; round++) {
        send_record(&recording, 10 * round + 1, GAME, (uint64_t[]){21, 1, 0xf00, 0xabc}, 32);
        send_record(&recording, 10 * round + 2, OUTSIDER, (uint64_t[]){22, 1, 0xf00, 0xabc}, 32);
        send_record(&recording, 10 * round + 5, OUTSIDER, (uint64_t[]){23, 0xf00}, 16);
    }
    g_autoptr(Capture) capture = finish(&recording);
    assert_view(capture, "gpu-engines", "engine jobs busy", "ring 0 2 6000000;");
}

static void assert_obstacle(const Recording *recording, bool is_privileged, const char *part)
{
    g_autofree char *obstacle = engines_explain(recording->engines, is_privileged);
    assert_non_null(strstr(obstacle ? obstacle : "none", part));
}

static void gpus_that_the_kernel_does_not_tell_apart_are_polled(G_GNUC_UNUSED void **state)
{
    Recording recording =
        start_on("amdgpu amdgpu", (const char *[]){HEAD("drm_sched_job", 21) OLD_JOB_FIELDS,
                                                   HEAD("drm_run_job", 22) OLD_JOB_FIELDS,
                                                   HEAD("drm_sched_process_job", 23)
                                                       FIELD("struct dma_fence * fence", 8, 8),
                                                   NULL});
    assert_obstacle(&recording, true, "before 6.17");
    send_record(&recording, 1, GAME, (uint64_t[]){21, 1, 0xf00, 0xabc}, 32);
    send_record(&recording, 2, OUTSIDER, (uint64_t[]){22, 1, 0xf00, 0xabc}, 32);
    send_record(&recording, 5, OUTSIDER, (uint64_t[]){23, 0xf00}, 16);
    assert_int_not_equal(engines_polled_id(recording.engines, "0000:03:00.0", "gfx"), 0);
    g_autoptr(Capture) capture = finish(&recording);
    assert_int_equal(capture_row_count(capture, STREAM_GPU_JOBS), 0);
}

static void the_queues_of_xe_are_not_taken_for_engines(G_GNUC_UNUSED void **state)
{
    Recording recording =
        start_on("xe amdgpu",
                 (const char *[]){HEAD("drm_sched_job_queue", 11) JOB_FIELDS,
                                  HEAD("drm_sched_job_run", 12) JOB_FIELDS,
                                  HEAD("drm_sched_job_done", 13) FIELD("u64 fence_context", 8, 8)
                                      FIELD("u64 fence_seqno", 16, 8),
                                  NULL});
    assert_obstacle(&recording, true, "none");
    send_job(&recording, 11, 1, GAME, 1, "rcs17");
    send_job(&recording, 12, 2, OUTSIDER, 1, "rcs17");
    send_done(&recording, 10, 1);
    assert_int_not_equal(engines_polled_id(recording.engines, "0000:03:00.0", "rcs"), 0);
    g_autoptr(Capture) capture = finish(&recording);
    assert_int_equal(capture_row_count(capture, STREAM_GPU_JOBS), 0);
}

static void missing_jobs_have_their_true_cause(G_GNUC_UNUSED void **state)
{
    Recording amd = start((const char *[]){NULL}),
              nvidia = start_on("nvidia", (const char *[]){NULL});
    assert_obstacle(&amd, false, "need root");
    assert_obstacle(&amd, true, "tracefs");
    assert_obstacle(&nvidia, false, "nvidia, does not report");
    g_autoptr(Capture) first = finish(&amd);
    g_autoptr(Capture) second = finish(&nvidia);
    assert_true(first && second);
}

static void moves_have_their_sizes_and_places(G_GNUC_UNUSED void **state)
{
    Recording recording = start((const char *[]){
        HEAD("amdgpu_bo_move", 31) FIELD("struct amdgpu_bo * bo", 8, 8) FIELD("u64 bo_size", 16, 8)
            FIELD("u32 new_placement", 24, 4) FIELD("u32 old_placement", 28, 4),
        HEAD("xe_bo_move", 32) FIELD("size_t size", 16, 8)
            FIELD("__data_loc char[] new_placement_name", 24, 4)
                FIELD("__data_loc char[] old_placement_name", 28, 4)
                    FIELD("bool move_lacks_source", 36, 1),
        NULL});
    struct {
        uint64_t type, buffer, size_bytes;
        uint32_t to, from, device;
        bool lacks_source;
        char names[19];
    } evicted = {31, 0xb0, 4096, .to = 1, .from = 2},
      restored = {32, 0xb1, 8192, 37 | 6 << 16, 43 | 7 << 16, .names = "vram0\0system"};
    send_record(&recording, 1, GAME, &evicted, 32);
    send_record(&recording, 2, OUTSIDER, &evicted, 32);
    send_record(&recording, 3, GAME, &restored, sizeof restored);
    restored.lacks_source = true;
    send_record(&recording, 4, GAME, &restored, sizeof restored);
    g_autoptr(Capture) capture = finish(&recording);
    assert_view(capture, "gpu-paging", "start size source destination",
                "1000000 4096 vram gtt;3000000 8192 system vram0;");
}

static void poll_clients(Usage *usage, int64_t time_ms, int render_ms, int cycles, int vram_kib)
{
    g_autofree char *timed =
        g_strdup_printf("pos:\t0\ndrm-driver:\ti915\ndrm-client-id:\t7\ndrm-pdev:\t0000:00:02.0\n"
                        "drm-engine-render:\t%d000000 ns\ndrm-engine-video:\t%ld ns\n"
                        "drm-engine-capacity-video:\t2\ndrm-memory-vram:\t%d KiB\n",
                        render_ms, time_ms * MS / 10, vram_kib);
    g_autofree char *counted = g_strdup_printf(
        "drm-driver:\txe\ndrm-client-id:\t7\ndrm-pdev:\t0000:03:00.0\ndrm-cycles-rcs:\t%d\n"
        "drm-total-cycles-rcs:\t%ld\ndrm-total-gtt:\t9 MiB\ndrm-resident-gtt:\t3 MiB\n"
        "drm-memory-gtt:\t3072 KiB\n",
        cycles, time_ms * 10);
    usage_take(usage, time_ms * MS, (const char *[]){timed, counted, timed, "", NULL});
}

static void polled_use_counts_each_client_once(G_GNUC_UNUSED void **state)
{
    Recording recording = start((const char *[]){NULL});
    Usage *usage =
        usage_new(recording.writer, recording.engines, GAME, GPU_WANTS_TIMING | GPU_WANTS_MEMORY);
    poll_clients(usage, 100, 5000, 0, 2048);
    poll_clients(usage, 200, 5040, 250, 2048);
    poll_clients(usage, 300, 5030, 250, 1024);
    poll_clients(usage, 400, 5050, 400, 1024);
    usage_free(usage);
    g_autoptr(Capture) capture = finish(&recording);
    assert_view(capture, "gpu-engines", "engine device jobs busy",
                "render 0000:00:02.0  50000000;rcs 0000:03:00.0  40000000;"
                "video 0000:00:02.0  15000000;");
    assert_view(capture, "counter-list", "name start value",
                "GPU vram, 0000:00:02.0: resident MiB 100000000 2;"
                "GPU gtt, 0000:03:00.0: resident MiB 100000000 3;"
                "GPU vram, 0000:00:02.0: resident MiB 300000000 1;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_starts_when_its_ring_is_free),
        cmocka_unit_test(older_kernels_name_a_job_by_its_fence),
        cmocka_unit_test(gpus_that_the_kernel_does_not_tell_apart_are_polled),
        cmocka_unit_test(the_queues_of_xe_are_not_taken_for_engines),
        cmocka_unit_test(missing_jobs_have_their_true_cause),
        cmocka_unit_test(moves_have_their_sizes_and_places),
        cmocka_unit_test(polled_use_counts_each_client_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
