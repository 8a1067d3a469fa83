/* Reads all of a tree's address spaces at one moment, and raises its peaks. It takes no lock. */
#pragma once

#include "bpf/sharing.h"

enum {
    SURVEY_SPACE_NS = 400, /* rough costs of a survey */
    SURVEY_CPU_NS = 30,
    SURVEY_DUTY = 25, /* surveys by the clock take at most one part in this many of the time */
    SURVEY_MIN_INTERVAL_NS = 200000,
};

static __always_inline __u64 survey_interval(const struct tree *tree)
{
    __u64 cost = (__u64)tree->spaces * (SURVEY_SPACE_NS + SURVEY_CPU_NS * cpu_count);
    return MAX(cost * SURVEY_DUTY, SURVEY_MIN_INTERVAL_NS);
}

/* What a tree surely reached between two surveys, by the high marks that the kernel keeps. */
struct between {
    __s64 floor; /* the sum of each space's lower reading */
    __s64 rise;  /* the most that one space went above its own */
};

struct sums {
    __u64 dying_mm; /* has no user left, but is not yet emptied */
    struct levels levels;
    __s64 largest;
    struct between rss, unshared, vmem;
};

static __always_inline void add_between(struct between *sum, __s64 before, __s64 now, __s64 high)
{
    __s64 lower = MIN(before, now);
    sum->floor += lower;
    sum->rise = MAX(sum->rise, high - lower);
}

/* Most spaces are idle, and a write would take their cache lines from the other CPUs. */
#define REFRESH(place, value)         \
    ({                                \
        typeof(place) new_ = (value); \
        if (ONCE(place) != new_)      \
            ONCE(place) = new_;       \
    })

/* The kernel's high mark if it shows a level that no survey saw, and else 0. */
#define UNSEEN_HIGH(accounted, high, now)     \
    ({                                        \
        __s64 seen_ = MAX(accounted, now);    \
        REFRESH(accounted, MAX(seen_, high)); \
        (high) > seen_ ? (high) : 0;          \
    })

struct reading {
    struct pages pages;
    struct extents extents;
    __s64 shared;
};

VERIFIED_ONCE int add_reading(struct tree *tree, struct space *space, const struct reading *reading,
                              struct sums *sums)
{
    if (!tree || !space || !reading || !sums)
        return 0;
    __s64 rss = rss_of(&reading->pages);
    __s64 shared = MIN(reading->shared, rss), vmem = reading->extents.vmem;
    /* The mark lacks the per-CPU parts. If they are negative it is too high by as much. */
    __s64 spike = UNSEEN_HIGH(space->rss_mark, reading->extents.rss_high, reading->pages.rough) +
                  MIN(rss - reading->pages.rough, 0);
    add_between(&sums->rss, space->rss, rss, spike);
    /* What it has stopped sharing since may be just what fell. */
    add_between(&sums->unshared, MAX(space->rss - space->surveyed_shared, 0), rss - shared,
                spike - MAX(space->surveyed_shared, shared));
    add_between(&sums->vmem, space->vmem, vmem,
                UNSEEN_HIGH(space->vmem_mark, reading->extents.vmem_high, vmem));
    sums->levels.rss += rss;
    sums->levels.memory += rss - shared;
    sums->levels.vmem += vmem;
    sums->levels.file += reading->pages.file;
    sums->levels.shmem += reading->pages.shmem;
    sums->largest = MAX(sums->largest, rss);

    REFRESH(space->rss, rss);
    REFRESH(space->rough, reading->pages.rough);
    REFRESH(space->surveyed_shared, shared);
    REFRESH(space->vmem, vmem);
    REFRESH(space->spike, MAX(spike - rss, 0));
    REFRESH(space->memory, rss - shared + part_of_pool(tree, space, shared));
    return 0;
}

VERIFIED_ONCE int add_space(struct tree *tree, struct space *space, __u32 number, struct sums *sums)
{
    if (!space || !sums)
        return number;
    __u64 address = ONCE(space->mm);
    if (!address)
        return 0;
    struct mm_struct *mm = (struct mm_struct *)address;
    struct reading reading = {.shared = ONCE(space->shared)};
    read_pages(address, &reading.pages);
    read_extents(mm, &reading.extents);
    /* Asked last: an mm that is still in use was not freed during those reads. */
    bool in_use = READ_KERNEL(mm->mm_users.counter) > 0 || address == sums->dying_mm;
    if (in_use && ONCE(space->mm) == address)
        add_reading(tree, space, &reading, sums);
    return 0;
}

DEFINE_SPACE_WALK(add_spaces, add_space, struct sums)

/* Takes the place of the smallest holder, if the space is larger. */
VERIFIED_ONCE int rank_space(struct tree *tree, struct space *space, __u32 number, int *unused)
{
    if (!tree || !space || !space->mm)
        return number + !unused;
    struct holder *smallest = &tree->holders[0];
    for (int i = 1; i < HOLDERS; i++)
        if (tree->holders[i].memory < smallest->memory)
            smallest = &tree->holders[i];
    if (space->memory + space->spike > smallest->memory) {
        smallest->memory = space->memory + space->spike;
        smallest->pid = space->pid;
        __builtin_memcpy(smallest->comm, space->comm, COMM_BYTES);
    }
    return 0;
}

DEFINE_SPACE_WALK(rank_spaces, rank_space, int)

VERIFIED_ONCE int describe_peak(struct tree *tree, __s64 file, __s64 shmem)
{
    if (!tree || __sync_lock_test_and_set(&tree->describing, 1))
        return 0;
    tree->peak_ns = bpf_ktime_get_boot_ns();
    tree->peak.file = file;
    tree->peak.shmem = shmem;
    for (int i = 0; i < HOLDERS; i++)
        tree->holders[i].memory = 0;
    rank_spaces(tree, NULL);
    ONCE(tree->describing) = 0;
    return 0;
}

VERIFIED_ONCE int raise_peaks(struct tree *tree, const struct sums *sums, bool simultaneous)
{
    if (!tree || !sums)
        return 0;
    const struct levels *now = &sums->levels;
    __s64 rss = sums->rss.floor + sums->rss.rise;
    __s64 memory = sums->unshared.floor + sums->unshared.rise;
    __s64 vmem = sums->vmem.floor + sums->vmem.rise;
    __s64 file = now->file, shmem = now->shmem;
    if (rss > now->rss) {
        /* The peak has passed, and what fell since the last survey was part of it. */
        file = MAX(file, tree->now.file);
        shmem = MAX(shmem, tree->now.shmem);
    }
    if (simultaneous) {
        rss = MAX(rss, now->rss);
        memory = MAX(memory, now->memory);
        vmem = MAX(vmem, now->vmem);
    }
    raise_to(&tree->peak.rss, rss);
    raise_to(&tree->peak.vmem, vmem);
    if (raise_to(&tree->peak.memory, MIN(memory, rss)))
        describe_peak(tree, file, shmem);
    return 0;
}

/* False if the readings lie too far apart in time to be added up. */
VERIFIED_ONCE int try_survey(struct tree *tree, __u64 dying_mm, bool last_try)
{
    if (!tree)
        return true;
    __u64 start = bpf_ktime_get_ns();
    tree->faults = tree->pages_at_stake = 0;
    struct sums sums = {.dying_mm = dying_mm};
    /* In this order a fork or an exit during the survey can only lower the sum. */
    __s64 pooled = ONCE(tree->pooled_in);
    add_spaces(tree, &sums);
    pooled -= ONCE(tree->pooled_out);
    pooled = MAX(pooled, 0);
    sums.unshared.floor += pooled;
    __s64 memory = MAX(sums.levels.memory + pooled, sums.largest);
    sums.levels.memory = MIN(memory, sums.levels.rss);

    /* Had this CPU been taken away midway, two spaces that took turns might both look full. */
    bool simultaneous =
        last_try || tree->spaces == 1 || bpf_ktime_get_ns() - start < survey_interval(tree);
    raise_peaks(tree, &sums, simultaneous);
    tree->now = sums.levels;
    tree->surveyed_ns = start;
    return simultaneous;
}

static __always_inline void survey(struct tree *tree, __u64 dying_mm)
{
    if (!try_survey(tree, dying_mm, false) && !try_survey(tree, dying_mm, false))
        try_survey(tree, dying_mm, true);
}
