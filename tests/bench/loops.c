/* `loops KIND CPU...` repeats one kernel operation, pinned to each of the CPUs at once. For every
 * line of input it runs that many milliseconds, and prints the nanoseconds that one took. */
#include <err.h>
#include <glib.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Reading the clock once a batch costs nothing that shows. */
enum { BATCH = 128, FAULT_PAGES = 1024, MAPPING_BYTES = 64 << 10, WARM_UP_NS = 1000000 };

struct lane {
    int cpu, ping[2], pong[2];
    int64_t operations, elapsed_ns;
};

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void count(struct lane *lane, int operations, int64_t start_ns)
{
    lane->elapsed_ns += now_ns() - start_ns;
    lane->operations += operations;
}

static void *echo(void *argument)
{
    struct lane *lane = argument;
    char byte;
    while (read(lane->ping[0], &byte, 1) == 1 && write(lane->pong[1], &byte, 1) == 1)
        ;
    return NULL;
}

static void start_echo_process(struct lane *lane)
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    if (pid == 0) {
        close(lane->ping[1]);
        echo(lane);
        _exit(0);
    }
}

static void start_echo_thread(struct lane *lane)
{
    g_thread_new("echo", echo, lane);
}

static void switch_batch(struct lane *lane)
{
    char byte = 0;
    int64_t start = now_ns();
    for (int i = 0; i < BATCH; i++)
        if (write(lane->ping[1], &byte, 1) != 1 || read(lane->pong[0], &byte, 1) != 1)
            err(1, "pipe");
    count(lane, 2 * BATCH, start);
}

static char *map(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

/* Only the faults are timed. */
static void fault_batch(struct lane *lane)
{
    size_t page = getpagesize(), bytes = FAULT_PAGES * page;
    char *memory = map(bytes);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    int64_t start = now_ns();
    for (size_t at = 0; at < bytes; at += page)
        ((volatile char *)memory)[at] = 1;
    count(lane, FAULT_PAGES, start);
    munmap(memory, bytes);
}

static void map_and_unmap(struct lane *lane, gboolean touch)
{
    int64_t start = now_ns();
    for (int i = 0; i < BATCH; i++) {
        char *memory = map(MAPPING_BYTES);
        if (touch)
            *(volatile char *)memory = 1;
        munmap(memory, MAPPING_BYTES);
    }
    count(lane, BATCH, start);
}

static void mmap_batch(struct lane *lane)
{
    map_and_unmap(lane, FALSE);
}

static void mmap_touch_batch(struct lane *lane)
{
    map_and_unmap(lane, TRUE);
}

static void exec_batch(struct lane *lane)
{
    int64_t start = now_ns();
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
        errx(1, "cannot run /bin/true");
    count(lane, 1, start);
}

static const struct loop {
    const char *name;
    void (*batch)(struct lane *lane);
    void (*prepare)(struct lane *lane);
} loops[] = {
    {"switch", switch_batch, start_echo_process},
    {"thread-switch", switch_batch, start_echo_thread},
    {"fault", fault_batch, NULL},
    {"mmap", mmap_batch, NULL},
    {"mmap-touch", mmap_touch_batch, NULL},
    {"exec", exec_batch, NULL},
};

static const struct loop *loop;
static pthread_barrier_t barrier;
static int64_t slice_ns;

static void prepare_lane(struct lane *lane)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(lane->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0 || pipe(lane->ping) || pipe(lane->pong))
        err(1, "cannot prepare CPU %d", lane->cpu);
    if (loop->prepare)
        loop->prepare(lane);
}

static void run_for(struct lane *lane, int64_t duration_ns)
{
    lane->operations = lane->elapsed_ns = 0;
    for (int64_t end = now_ns() + duration_ns; now_ns() < end;)
        loop->batch(lane);
}

static void run_slice(struct lane *lane)
{
    pthread_barrier_wait(&barrier);
    run_for(lane, WARM_UP_NS);
    run_for(lane, slice_ns);
    pthread_barrier_wait(&barrier);
}

static void *run_other_lane(void *lane)
{
    prepare_lane(lane);
    for (;;)
        run_slice(lane);
    return NULL;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < G_N_ELEMENTS(loops); i++)
        if (g_str_equal(argv[1], loops[i].name))
            loop = &loops[i];
    if (!loop)
        errx(2, "usage: loops KIND CPU...");

    /* Keeps the host's other work out of the slices, within the usual scheduling class. */
    setpriority(PRIO_PROCESS, 0, -20);
    int lane_count = argc - 2;
    struct lane *lanes = g_new0(struct lane, lane_count);
    pthread_barrier_init(&barrier, NULL, lane_count);
    for (int i = 0; i < lane_count; i++) {
        lanes[i].cpu = (int)g_ascii_strtoll(argv[i + 2], NULL, 10);
        if (i > 0)
            g_thread_new("lane", run_other_lane, &lanes[i]);
    }
    prepare_lane(&lanes[0]);

    for (char line[32]; fgets(line, sizeof line, stdin);) {
        slice_ns = g_ascii_strtoll(line, NULL, 10) * 1000000;
        run_slice(&lanes[0]);
        double sum = 0;
        for (int i = 0; i < lane_count; i++)
            sum += (double)lanes[i].elapsed_ns / (double)lanes[i].operations;
        printf("%.2f\n", sum / lane_count);
        fflush(stdout);
    }
    return 0;
}
