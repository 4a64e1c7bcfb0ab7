/* Runs short frames, and plants one long one, for the reason that its argument names. Meanwhile a
 * thread called "Decoy" is busy in an event of that name, and holds up nothing. */
#include <fcntl.h>
#include <pix3.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../spin.h"

#define FRAME_COUNT 12
#define SLOW_FRAME 7
#define HITCH_MS 60
#define BLOCK_BYTES (4 << 20)

/* Runs the statement that follows inside an event. */
#define IN_EVENT(...)                                                                              \
    for (int once = (PIXBeginEvent(0, __VA_ARGS__), 1); once; once = 0, PIXEndEvent())

static _Alignas(4096) char block[BLOCK_BYTES];
static pthread_mutex_t world = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;
static atomic_bool hitch_is_over;
static int to_server[2], from_server[2], to_store[2], from_store[2];

static void require(int holds)
{
    if (!holds)
        abort();
}

static void start_thread(const char *name, void *(*run)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, NULL) == 0);
    pthread_setname_np(thread, name);
    sem_wait(&started);
}

static void *be_decoy(void *unused)
{
    sem_post(&started);
    while (!hitch_is_over) {
        IN_EVENT("Decoy") SPIN_FOR_MS(1);
        usleep(1000);
    }
    return unused;
}

static void *be_hog(void *unused)
{
    sem_post(&started);
    while (!hitch_is_over)
        spin_sink++;
    return unused;
}

OUT_OF_LINE static void find_path(void)
{
    SPIN_FOR_MS(HITCH_MS);
}

OUT_OF_LINE static void back_off(void)
{
    require(usleep(HITCH_MS * 1000) == 0);
}

OUT_OF_LINE static void write_save(void)
{
    int file = open("world.dat", O_CREAT | O_WRONLY, 0600);
    for (int i = 0; i < 400; i++)
        require(pwrite(file, block, 4096, 0) == 4096 && fsync(file) == 0);
    close(file);
}

OUT_OF_LINE static void read_pack(void)
{
    int file = open("level.pak", O_RDONLY);
    fcntl(file, F_SETFL,
          O_DIRECT); /* where the file system has no such mode, copying is slow enough */
    for (int i = 0; i < 40; i++)
        require(pread(file, block, BLOCK_BYTES, 0) == BLOCK_BYTES);
    close(file);
}

static void (*while_locked)(void);

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&world);
    IN_EVENT("Holding")
    {
        sem_post(&started);
        while_locked();
    }
    pthread_mutex_unlock(&world);
    return unused;
}

static void wait_for_holder(void (*work)(void))
{
    while_locked = work;
    start_thread("Holder", hold_lock);
    IN_EVENT("World::Lock") pthread_mutex_lock(&world);
    pthread_mutex_unlock(&world);
}

static void plant_lock(void)
{
    wait_for_holder(find_path);
}

static void plant_fsync(void)
{
    wait_for_holder(write_save);
}

static void ask(const int *questions, const int *answers)
{
    char byte = 0;
    require(write(questions[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
}

static void plant_chain(void)
{
    IN_EVENT("Ask server") ask(to_server, from_server);
}

static void ask_store(void)
{
    IN_EVENT("Ask store") ask(to_store, from_store);
}

static void start_process(const char *name, int *questions, int *answers, void (*work)(void))
{
    require(pipe(questions) == 0 && pipe(answers) == 0);
    if (fork() != 0)
        return;
    pthread_setname_np(pthread_self(), name);
    char byte;
    close(questions[1]);
    while (read(questions[0], &byte, 1) == 1) {
        work();
        require(write(answers[1], &byte, 1) == 1);
    }
    _exit(0);
}

static void plant_cores(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    for (int i = 0; i < 6; i++)
        start_thread("Hog", be_hog);
    SPIN_FOR_MS(20);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*plant)(void);
    } causes[] = {{"lock", plant_lock}, {"fsync", plant_fsync}, {"chain", plant_chain},
                  {"read", read_pack},  {"cores", plant_cores}, {"sleep", back_off},
                  {"work", find_path}};
    size_t cause = 0;
    require(argc == 2);
    while (strcmp(causes[cause].name, argv[1]) != 0)
        require(++cause < sizeof causes / sizeof *causes);
    start_process("Store", to_store, from_store, back_off);
    start_process("Server", to_server, from_server, ask_store);

    sem_init(&started, 0, 0);
    start_thread("Decoy", be_decoy);
    for (int frame = 0; frame < FRAME_COUNT; frame++) {
        IN_EVENT("Frame %d", frame)
        {
            IN_EVENT("Update") SPIN_FOR_MS(0.3);
            if (frame == SLOW_FRAME)
                causes[cause].plant();
        }
        PIXReportCounter(L"Draw calls", 100.0F * (float)frame);
        hitch_is_over = frame >= SLOW_FRAME;
    }
}
