/* Counts the pages that fork leaves in several address spaces once.
 *
 * Spaces related by fork are a family. At a fork the parent lends its private anonymous pages to
 * the family's `pool`. Each member's `shared` is how much of the pool it still maps, and `held`
 * is their sum. A tree's memory is then its members' RSS less their `shared`, plus the pools. A
 * copy on write takes a page out of its space's `shared`. A pool shrinks only once it exceeds what
 * is held, so where counters cannot tell who copied which page, the total errs upward. */
#pragma once

#include "bpf/compat.h"
#include "bpf/roster.h"

enum {
    FAULT_AROUND_PAGES = 16,
    CACHED_FAULTS = 64,
    FALL_OF_SHARED = -1,
    LARGE_POOL_BYTES = 2 << 20,
    PAGES_PER_TICK = 4096, /* about the most that one thread faults in between two reviews */
};

static __always_inline __s64 pool_of(__u64 pages)
{
    return pages >> 32;
}

static __always_inline __s64 held_of(__u64 pages)
{
    return (__u32)pages;
}

/* Takes up to `count` pages out of what a space shares. With `reclaim` they leave the pool too. */
VERIFIED_ONCE int unshare(struct tree *tree, struct space *space, __s64 count, bool reclaim)
{
    if (!tree || !space || count <= 0)
        return 0;
    struct family *family = part_of(&families, tree, space->family);
    if (!family)
        return 0;
    /* Assume the worst first, so that no survey finds a page both private and pooled. */
    __sync_fetch_and_add(&tree->pooled_out, count);
    __s64 taken = 0, unpooled = 0;
    RETRY {
        __s64 shared = ONCE(space->shared);
        __s64 rest = MAX(shared - count, 0);
        if (__sync_val_compare_and_swap(&space->shared, shared, rest) == shared) {
            taken = shared - rest;
            break;
        }
    }
    /* A subtraction cannot lose a race, and trimming the pool can wait for the next. */
    __sync_fetch_and_add(&family->pages, -taken);
    __s64 reclaimed = reclaim ? taken : 0;
    RETRY {
        __u64 old = ONCE(family->pages);
        __s64 surplus = MAX(pool_of(old) - held_of(old), reclaimed);
        surplus = MIN(surplus, pool_of(old));
        if (__sync_val_compare_and_swap(&family->pages, old, old - (surplus << 32)) == old) {
            unpooled = surplus;
            break;
        }
    }
    if (unpooled > count)
        __sync_fetch_and_add(&tree->pooled_out, unpooled - count);
    else
        __sync_fetch_and_add(&tree->pooled_in, count - unpooled);
    return 0;
}

/* A copy is a fault and a TLB flush. A fault that adds a page, maps the zero page, or finds that
 * nobody else maps the page any more, flushes nothing. */
static __always_inline __s64 copies_by_flushes(struct space *space, __s64 anon_growth, __s64 faults)
{
    __u32 now = flushes_of(space->mm);
    __s64 flushes = space->credit + (__u32)(now - space->settled_flushes);
    space->settled_flushes = now;
    /* An unmapping is a flush too. */
    if (anon_growth < 0 && flushes > 0)
        flushes--;
    __s64 copies = MIN(flushes, faults);
    /* A flush may be seen before the thread that caused it reports its faults. */
    space->credit = MIN(flushes - copies, (space->users - 1LL) * PAGES_PER_TICK);
    return copies;
}

/* Where flushes are not counted, a fault that adds no page is taken for a copy. */
static __always_inline __s64 copies_by_growth(struct space *space, const struct pages *pages,
                                              __s64 faults, bool after_lock)
{
    __s64 anon_growth = pages->anon - space->settled_anon;
    __u64 mapped_growth = MAX(pages->file + pages->shmem - space->settled_mapped, 0);
    __s64 other_threads = space->users - 1;
    space->settled_mapped = pages->file + pages->shmem;
    /* A large fall that no lock announced hides the growth around it. */
    if (!after_lock && -anon_growth >= faults)
        return 0;

    /* Growth runs ahead of the faults by the one under way, or by what a thread had cached. */
    __s64 lead = HAS_ATOMIC_COUNTERS ? CACHED_FAULTS + 1 : 1;
    __u64 new_pages = MAX(anon_growth, 0);
    if (anon_growth > faults + lead && !other_threads)
        new_pages = new_pages / pages_per_huge_page + new_pages % pages_per_huge_page;
    __s64 balance = space->credit + new_pages - faults +
                    (mapped_growth + FAULT_AROUND_PAGES - 1) / FAULT_AROUND_PAGES;
    __s64 credit = MAX(balance, 0);
    space->credit = MIN(credit, lead + other_threads * PAGES_PER_TICK);
    return credit - balance;
}

/* What is given back is taken to be private, unless that is more than the space had. Then the
 * whole fall, which may come in many steps, is of shared pages. */
static __always_inline __s64 shared_pages_freed(struct space *space, __s64 anon, __s64 faults)
{
    __s64 step = MAX(space->settled_anon - anon, 0);
    if (faults)
        space->fall = 0;
    if (space->fall == FALL_OF_SHARED)
        return step;
    __s64 fall = space->fall + step, missing = space->shared - anon;
    /* A few may be missing only because atomic counters lag. */
    bool of_shared = missing > CACHED_FAULTS;
    space->fall = of_shared ? FALL_OF_SHARED : fall;
    return of_shared ? MAX(fall, missing) : missing;
}

/* How many pages a space has stopped sharing since it was last settled. */
VERIFIED_ONCE long count_unshared(struct space *space, const struct pages *pages, __s64 faults,
                                  bool after_lock)
{
    if (!space || !pages)
        return 0;
    __s64 copies = HAS_FLUSH_COUNT
                       ? copies_by_flushes(space, pages->anon - space->settled_anon, faults)
                       : copies_by_growth(space, pages, faults, after_lock);
    __s64 freed = shared_pages_freed(space, pages->anon, faults);
    space->settled_anon = pages->anon;
    return MAX(copies, freed);
}

static __always_inline void mark_settled(struct space *space, __u64 mm, const struct pages *pages)
{
    space->settled_anon = pages->anon;
    space->fall = 0;
    if (HAS_FLUSH_COUNT)
        space->settled_flushes = flushes_of(mm);
    else
        space->settled_mapped = pages->file + pages->shmem;
}

/* Accounts for a thread's new faults, and for pages given back. False if it must be tried again. */
VERIFIED_ONCE int settle(struct tree *tree, struct space *space, __s64 faults, bool after_lock)
{
    if (!tree || !space || !space->shared)
        return true;
    struct family *family = part_of(&families, tree, space->family);
    __u64 family_pages = family ? ONCE(family->pages) : 0;
    if (held_of(family_pages) <= pool_of(family_pages)) {
        unshare(tree, space, space->shared, false);
        return true;
    }
    if (__sync_lock_test_and_set(&space->settling, 1))
        return false;
    struct pages pages = {};
    read_pages(space->mm, &pages);
    unshare(tree, space, count_unshared(space, &pages, faults, after_lock), false);
    ONCE(space->settling) = 0;
    return true;
}

static __always_inline struct family *found_family(struct tree *tree, struct space *founder)
{
    if (!founder->family) {
        struct part_key key = {tree->id, __sync_fetch_and_add(&tree->families, 1) + 1};
        if (bpf_map_update_elem(&families, &key, &(struct family){.members = 1}, BPF_NOEXIST))
            return NULL;
        if (__sync_val_compare_and_swap(&founder->family, 0, key.number))
            bpf_map_delete_elem(&families, &key);
    }
    return part_of(&families, tree, ONCE(founder->family));
}

/* The upper half of a family's `last_fork`. */
static __always_inline __u64 fork_name(__u32 parent_number, __u32 child_number)
{
    return (child_number + 1ULL) << 48 | (__u64)parent_number << 32;
}

/* Called at a fork, before the child's space shows in surveys. */
VERIFIED_ONCE int share(struct tree *tree, struct space *parent, struct space *child, __u64 name,
                        __u64 child_mm)
{
    if (!tree || !parent || !child)
        return 0;
    struct family *family = found_family(tree, parent);
    if (!family) {
        count_lost_member(tree);
        return 0;
    }
    __sync_fetch_and_add(&family->members, 1);
    child->family = parent->family;

    struct pages pages = {};
    read_pages(child_mm, &pages);
    mark_settled(child, child_mm, &pages);
    __s64 inherited = MAX(pages.anon, 0);
    read_pages(parent->mm, &pages);
    mark_settled(parent, parent->mm, &pages);

    __s64 already_shared = ONCE(parent->shared);
    __s64 lent = MAX(MIN(inherited, pages.anon) - already_shared, 0);
    child->surveyed_shared = child->shared = MIN(inherited, already_shared + lent);
    __sync_fetch_and_add(&family->pages, (lent << 32) + lent + child->shared);
    __sync_fetch_and_add(&parent->shared, lent);
    __sync_fetch_and_add(&tree->pooled_in, lent);
    if (pool_of(family->pages) * PAGE_BYTES > LARGE_POOL_BYTES &&
        !__sync_lock_test_and_set(&family->is_large, true))
        __sync_fetch_and_add(&node.large_families, 1);
    ONCE(family->last_fork) = name | lent;
    return 0;
}

static __always_inline void end_large(struct family *family)
{
    if (__sync_lock_test_and_set(&family->is_large, false))
        __sync_fetch_and_add(&node.large_families, -1);
}

VERIFIED_ONCE int leave_family(struct tree *tree, struct space *space, __u32 number)
{
    if (!tree || !space || !space->family)
        return 0;
    struct part_key key = {tree->id, space->family};
    struct family *family = bpf_map_lookup_elem(&families, &key);
    if (!family)
        return 0;
    unshare(tree, space, space->shared, false);

    /* What was lent for the latest fork is private again when that child leaves. Without this a
     * parent that starts commands beside a pool of workers would swell the pool with each. */
    __u64 fork = ONCE(family->last_fork);
    if (fork >> 48 == number + 1 &&
        __sync_val_compare_and_swap(&family->last_fork, fork, 0) == fork) {
        struct space *parent = space_of(tree, (__u16)(fork >> 32));
        if (parent && parent->family == key.number)
            unshare(tree, parent, (__u32)fork, true);
    }
    space->family = 0;
    /* One member alone shares nothing. */
    if (ONCE(family->members) == 2)
        end_large(family);
    if (__sync_fetch_and_add(&family->members, -1) == 1) {
        end_large(family);
        bpf_map_delete_elem(&families, &key);
    }
    return 0;
}

/* A space's part of its family's pool, in proportion to how much of it the space maps. */
static __always_inline __s64 part_of_pool(struct tree *tree, struct space *space, __u64 shared)
{
    struct family *family = shared ? part_of(&families, tree, space->family) : NULL;
    __u64 pages = family ? ONCE(family->pages) : 0;
    return held_of(pages) ? shared * pool_of(pages) / held_of(pages) : 0;
}
