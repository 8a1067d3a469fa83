/* Gives out and finds the slots that list a tree's address spaces. */
#pragma once

#include "bpf/state.h"

static __always_inline struct roster *roster_of(struct tree *tree, __u32 number)
{
    return number ? part_of(&rosters, tree, number) : &tree->first_roster;
}

static NOT_INLINED struct space *space_of(struct tree *tree, __u32 number)
{
    struct roster *roster = tree ? roster_of(tree, number / ROSTER_SLOTS) : NULL;
    __u64 slot = number % ROSTER_SLOTS;
    barrier_var(slot);
    if (!roster || slot >= ROSTER_SLOTS)
        return NULL;
    barrier_var(slot);
    return &roster->spaces[slot];
}

/* The first free slot of one roster: ROSTER_SLOTS if it is full, -1 if it cannot be made. */
VERIFIED_ONCE int claim_in_roster(struct tree *tree, __u32 number)
{
    if (!tree)
        return -1;
    struct roster *roster = roster_of(tree, number);
    if (!roster) {
        bpf_map_update_elem(&rosters, &(struct part_key){tree->id, number}, &blank, BPF_NOEXIST);
        roster = part_of(&rosters, tree, number);
        if (!roster)
            return -1;
    }
    /* Rosters are made in order, so losing this race leaves the count right. */
    if (tree->rosters == number)
        __sync_val_compare_and_swap(&tree->rosters, number, number + 1);
#pragma nounroll
    for (int slot = 0; slot < ROSTER_SLOTS; slot++) {
        __u64 bit = 1ULL << slot;
        if (!(ONCE(roster->taken) & bit) && !(__sync_fetch_and_or(&roster->taken, bit) & bit))
            return slot;
    }
    return ROSTER_SLOTS;
}

/* Loops over all rosters go in two levels, since the verifier walks every round of a loop. */
enum { ROSTER_RUN = 32, ROSTER_RUNS = MAX_ROSTERS / ROSTER_RUN + 1 };

enum { NO_ROSTER = -1, RUN_IS_FULL = -2 };

/* Returns a slot's number in the tree, or one of those. */
VERIFIED_ONCE int claim_in_run(struct tree *tree, __u32 first)
{
    for (__u32 i = 0; i < ROSTER_RUN; i++) {
        int slot = claim_in_roster(tree, first + i);
        if (slot != ROSTER_SLOTS)
            return slot < 0 ? NO_ROSTER : (first + i) * ROSTER_SLOTS + slot;
    }
    return RUN_IS_FULL;
}

/* Returns NO_SPACE if there is no room. */
VERIFIED_ONCE __u32 claim_slot(struct tree *tree)
{
    if (!tree || tree->spaces >= spaces_per_tree)
        return NO_SPACE;
    for (__u32 run = 0; run < ROSTER_RUNS; run++) {
        int number = claim_in_run(tree, run * ROSTER_RUN);
        if (number == NO_ROSTER)
            break;
        if (number != RUN_IS_FULL) {
            __sync_fetch_and_add(&tree->spaces, 1);
            return number;
        }
    }
    return NO_SPACE;
}

static __always_inline void free_slot(struct tree *tree, __u32 number)
{
    struct roster *roster = roster_of(tree, number / ROSTER_SLOTS);
    if (roster)
        __sync_fetch_and_and(&roster->taken, ~(1ULL << number % ROSTER_SLOTS));
    __sync_fetch_and_add(&tree->spaces, -1);
}

/* Defines name(tree, context), which calls visit(tree, space, number, context) for each slot in
 * use. bpf_loop() would do, but needs Linux 5.17. */
#define DEFINE_SPACE_WALK(name, visit, context_type)                                           \
    VERIFIED_ONCE int name##_in_roster(struct tree *tree, struct roster *roster, __u32 number, \
                                       context_type *context)                                  \
    {                                                                                          \
        for (__u32 slot = 0; roster && slot < ROSTER_SLOTS; slot++) {                          \
            __u64 rest = ONCE(roster->taken) >> slot;                                          \
            if (!rest)                                                                         \
                break;                                                                         \
            if (rest & 1)                                                                      \
                visit(tree, &roster->spaces[slot], number *ROSTER_SLOTS + slot, context);      \
        }                                                                                      \
        return 0;                                                                              \
    }                                                                                          \
    VERIFIED_ONCE int name##_in_run(struct tree *tree, __u32 first, context_type *context)     \
    {                                                                                          \
        for (__u32 i = 0; tree && i < ROSTER_RUN && first + i < ONCE(tree->rosters); i++)      \
            name##_in_roster(tree, part_of(&rosters, tree, first + i), first + i, context);    \
        return 0;                                                                              \
    }                                                                                          \
    static __always_inline void name(struct tree *tree, context_type *context)                 \
    {                                                                                          \
        name##_in_roster(tree, &tree->first_roster, 0, context);                               \
        for (__u32 at = 1; at < MAX_ROSTERS && at < ONCE(tree->rosters); at += ROSTER_RUN)     \
            name##_in_run(tree, at, context);                                                  \
    }
