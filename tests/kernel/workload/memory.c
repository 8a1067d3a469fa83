/* Words that take and give back memory. A process has a stack of regions; words act on the top. */
#include "script.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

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

static void prefer_huge(UNUSED struct operands with)
{
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    require(!madvise(top->start, top->length, MADV_HUGEPAGE), "ask for huge pages");
}

static void allocate_huge(struct operands with)
{
    reserve(with);
    prefer_huge(with);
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

static void attach_segment(struct operands with)
{
    int segment = shmget(IPC_PRIVATE, bytes(with.number), 0600);
    char *start = shmat(segment, NULL, 0);
    require((intptr_t)start != -1 && !shmctl(segment, IPC_RMID, NULL), "attach a segment");
    *++top = (struct region){start, bytes(with.number), -1};
}

static void detach_top(UNUSED struct operands with)
{
    require(!shmdt(top->start), "shmdt");
    top--;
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

static void unmap_top_in_pieces(UNUSED struct operands with)
{
    for (size_t at = 0, piece = 256 << 10; at < top->length; at += piece)
        require(!munmap(top->start + at, piece), "munmap");
    top--;
}

static void map_over_top(UNUSED struct operands with)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    require(mmap(top->start, top->length, PROT_NONE, flags, -1, 0) != MAP_FAILED, "mmap");
}

#ifdef __x86_64__
static void reserve_low(struct operands with)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT;
    char *start = mmap(NULL, bytes(with.number), PROT_READ | PROT_WRITE, flags, -1, 0);
    require(start != MAP_FAILED, "mmap");
    *++top = (struct region){start, bytes(with.number), -1};
}

/* The 32-bit calls have numbers of their own. */
static void unmap_top_as_i386(UNUSED struct operands with)
{
    int result, munmap_number = 91;
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(munmap_number), "b"(top->start), "c"(top->length)
                     : "memory");
    require(result == 0, "munmap");
    top--;
}
#endif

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
    {"reserve", NUMBER, reserve},
    {"alloc", NUMBER, allocate},
    {"pages", NUMBER, allocate_pages},
    {"huge", NUMBER, allocate_huge},
    {"file", NUMBER, map_file},
    {"shmem", NUMBER, map_shared_memory},
    {"brk", NUMBER, move_break},
    {"read", BARE, read_top},
    {"write", NUMBER, write_top},
    {"swap", BARE, swap_top},
    {"free", BARE, unmap_top},
    {"madvise", BARE, discard_top},
    {"mremap", BARE, shrink_top},
    {"truncate", BARE, truncate_top},
    {"reclaim", BARE, reclaim},
    {"segment", NUMBER, attach_segment},
    {"shmdt", BARE, detach_top},
    {"free-in-pieces", BARE, unmap_top_in_pieces},
    {"map-over", BARE, map_over_top},
    {"prefer-huge", BARE, prefer_huge},
#ifdef __x86_64__
    {"reserve-low", NUMBER, reserve_low},
    {"free-as-i386", BARE, unmap_top_as_i386},
#endif
    {0},
};
