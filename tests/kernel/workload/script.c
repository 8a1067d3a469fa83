#include "script.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static struct board own_board = {.unit_bytes = 1 << 20};
struct board *board = &own_board;
char *program_path, *board_descriptor = "-1";

void require(bool ok, const char *what)
{
    if (ok)
        return;
    board->faults++;
    err(99, "%s", what);
}

int open_in(const char *folder, const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, flags);
    require(file >= 0, path);
    return file;
}

static void join_cgroup(const char *cgroup)
{
    int file = open_in(cgroup, "cgroup.procs", O_WRONLY);
    require(write(file, "0", 1) > 0, cgroup);
    close(file);
}

static void attach(struct operands with)
{
    static char text[24];
    if (with.number < 0)
        return;
    snprintf(text, sizeof text, "%ld", with.number);
    board_descriptor = text;
    void *page = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, with.number, 0);
    require(page != MAP_FAILED, "map the board");
    board = page;
}

static int64_t cgroup_cpu_ns(int file)
{
    char text[64] = "";
    require(pread(file, text, sizeof text - 1, 0) > 0, "read cpu.stat");
    return strtoll(text + strlen("usage_usec"), NULL, 10) * 1000;
}

/* From here on the cgroup counts the tree's CPU. Notes how much came before. */
static void enter(UNUSED struct operands with)
{
    if (*board->memory_cgroup)
        join_cgroup(board->memory_cgroup);
    join_cgroup(board->cgroup);
    int file = open_in(board->cgroup, "cpu.stat", O_RDONLY);
    /* This clock is the scheduler's sum, and reading it brings the cgroup's up to date. A tick
     * between the two readings would add to the cgroup's alone, so take the best of three. */
    for (int round = 0; round < 3; round++) {
        int64_t own = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        int64_t before = own - cgroup_cpu_ns(file);
        if (before > board->cpu_before_cgroup_ns)
            board->cpu_before_cgroup_ns = before;
    }
    close(file);
    board->pids[0] = getpid();
    board->processes = board->threads = 1;
}

static void repeat(struct operands with)
{
    for (long round = 0; round < with.number && !board->cut_short; round++)
        interpret(with.block);
}

static const struct word script_words[] = {
    {"attach", NUMBER, attach},
    {"enter", BARE, enter},
    {"repeat", NUMBER | BLOCK, repeat},
    {0},
};

static const struct word *look_up(const char *name)
{
    const struct word *tables[] = {script_words, process_words, memory_words, timing_words};
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++)
        for (const struct word *word = tables[table]; word->name; word++)
            if (!strcmp(word->name, name))
                return word;
    board->faults++;
    errx(99, "no such word: %s", name);
}

char **block_end(char **block)
{
    for (int depth = 1;; block++) {
        depth += (**block == '{') - (**block == '}');
        if (!depth)
            return block;
    }
}

void interpret(char **words)
{
    while (*words && **words != '}') {
        const struct word *word = look_up(*words++);
        struct operands with = {0};
        if (word->takes & NUMBER)
            with.number = atol(*words++);
        if (word->takes & BLOCK) {
            with.block = words + 1;
            words = block_end(with.block) + 1;
        }
        word->perform(with);
    }
}

int main(UNUSED int count, char **arguments)
{
    /* Huge pages come and go with alignment, and a rehearsal must be repeatable. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    program_path = arguments[0];
    interpret(arguments + 1);
    return 0;
}
