/* Words that take and give back memory. A process has a stack of regions; words act on the top. */
#include "script.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static struct region {
    char *start;
    size_t length;
    int file;
} regions[1024], *top = regions;

static size_t bytes(long units)
{
    return units * board->unit_bytes;
}

static void write_pages(volatile char *start, size_t length)
{
    for (size_t at = 0, page = getpagesize(); at < length; at += page)
        start[at] = 1;
}

static void read_top(UNUSED struct operands with)
{
    for (size_t at = 0, page = getpagesize(); at < top->length; at += page)
        (void)((volatile char *)top->start)[at];
}

/* Writes a percentage of the region: from its start, or if negative from its end. */
static void write_top(struct operands with)
{
    size_t length = top->length / 100 * (with.number < 0 ? -with.number : with.number);
    write_pages(top->start + (with.number < 0 ? top->length - length : 0), length);
}

static void push_mapping(size_t length, int file)
{
    require(file < 0 || !ftruncate(file, length), "size a file");
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    char *start = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, file, 0);
    require(start != MAP_FAILED, "mmap");
    *++top = (struct region){start, length, file};
}

static void reserve(struct operands with)
{
    push_mapping(bytes(with.number), -1);
}

static void allocate(struct operands with)
{
    reserve(with);
    write_pages(top->start, top->length);
}

static void allocate_pages(struct operands with)
{
    push_mapping(with.number * getpagesize(), -1);
    write_pages(top->start, top->length);
}

static void allocate_huge(struct operands with)
{
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    reserve(with);
    require(!madvise(top->start, top->length, MADV_HUGEPAGE), "ask for huge pages");
    write_pages(top->start, top->length);
}

static void map_file(struct operands with)
{
    int file = open(board->folder, O_TMPFILE | O_RDWR, 0600);
    require(file >= 0, "create a file");
    push_mapping(bytes(with.number), file);
    read_top(with);
}

static void map_shared_memory(struct operands with)
{
    int file = memfd_create("workload", 0);
    require(file >= 0, "memfd_create");
    push_mapping(bytes(with.number), file);
    write_pages(top->start, top->length);
}

static void move_break(struct operands with)
{
    char *start = sbrk(with.number * board->unit_bytes);
    require((intptr_t)start != -1, "brk");
    if (with.number > 0)
        write_pages(start, bytes(with.number));
}

static void unmap_top(UNUSED struct operands with)
{
    require(!munmap(top->start, top->length), "munmap");
    top--;
}

static void swap_top(UNUSED struct operands with)
{
    struct region upper = top[0];
    top[0] = top[-1];
    top[-1] = upper;
}

static void discard_top(UNUSED struct operands with)
{
    require(!madvise(top->start, top->length, MADV_DONTNEED), "madvise");
}

static void shrink_top(UNUSED struct operands with)
{
    require(mremap(top->start, top->length, getpagesize(), 0) != MAP_FAILED, "mremap");
    top->length = getpagesize();
}

static void truncate_top(UNUSED struct operands with)
{
    require(!ftruncate(top->file, 0), "truncate");
}

/* Squeezes the memory cgroup, and lets go before anything in it is throttled. */
static void reclaim(UNUSED struct operands with)
{
    int file = open_in(board->memory_cgroup, board->reclaim_file, O_WRONLY);
    require(write(file, "0", 1) > 0 && write(file, "max", 3) > 0, "reclaim");
    close(file);
}

const struct word memory_words[] = {
    {"reserve", NUMBER, reserve},      {"alloc", NUMBER, allocate},
    {"pages", NUMBER, allocate_pages}, {"huge", NUMBER, allocate_huge},
    {"file", NUMBER, map_file},        {"shmem", NUMBER, map_shared_memory},
    {"brk", NUMBER, move_break},       {"read", BARE, read_top},
    {"write", NUMBER, write_top},      {"swap", BARE, swap_top},
    {"free", BARE, unmap_top},         {"madvise", BARE, discard_top},
    {"mremap", BARE, shrink_top},      {"truncate", BARE, truncate_top},
    {"reclaim", BARE, reclaim},        {0},
};
