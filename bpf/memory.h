/* Ties threads to address spaces, and decides when a tree's memory is worth a survey. */
#pragma once

#include "bpf/stake.h"
#include "bpf/survey.h"

/* What a peak may be missed by, to save surveys. */
enum { SLACK_MIN_BYTES = 512 << 10, SLACK_DIVISOR = 256, HEADROOM_DIVISOR = 4 };
/* The same before a fall that nothing announces, where a tick's growth is missed anyway. */
enum { WATCH_SLACK_BYTES = 2 << 20, MARKED_SHIFT = 2 };
enum { FEW_SPACES = 64 };
/* Above what one CPU reaches when it faults in huge pages. */
enum { FASTEST_BYTES_PER_NS = 16, LONGEST_INTERVAL_NS = 10000000 };

/* How far the tree may grow before it is at a peak again. */
static __always_inline __u64 headroom_of(const struct tree *tree)
{
    __s64 pages = MIN(tree->peak.rss - tree->now.rss, tree->peak.memory - tree->now.memory);
    return MAX(pages, 0);
}

static __always_inline __u64 slack_at_peak(const struct tree *tree)
{
    return MAX((__u64)tree->now.rss / SLACK_DIVISOR, SLACK_MIN_BYTES / PAGE_BYTES);
}

static __always_inline __s64 slack_of(const struct tree *tree)
{
    return MAX(slack_at_peak(tree), headroom_of(tree) / HEADROOM_DIVISOR);
}

/* No survey is needed for as long as the tree cannot have grown back to its peak. */
static __always_inline __u64 next_survey_ns(const struct tree *tree)
{
    __u64 climbers = MIN(tree->running, cpu_count);
    __u64 climb_ns = headroom_of(tree) * PAGE_BYTES / (FASTEST_BYTES_PER_NS * climbers);
    return tree->surveyed_ns + MAX(survey_interval(tree), MIN(climb_ns, LONGEST_INTERVAL_NS));
}

VERIFIED_ONCE int report_faults(struct tree *tree, struct thread *thread, struct space *space,
                                __u64 faults)
{
    if (!tree || !thread || !space)
        return 0;
    /* The timer may interrupt one report with another: each fault goes to one of them. */
    __s64 new_faults = raise_to((__s64 *)&thread->faults, faults);
    if (!settle(tree, space, new_faults, thread->after_lock))
        __sync_fetch_and_add(&thread->faults, -new_faults);
    else if (new_faults)
        __sync_fetch_and_add(&tree->faults, new_faults);
    thread->sharing = space->shared > 0;
    thread->after_lock = false;
    return 0;
}

static __always_inline __s64 watch_slack(__s64 slack)
{
    return MAX(slack, WATCH_SLACK_BYTES / PAGE_BYTES);
}

/* A space that holds most of the tree has a whole slack to itself, and the rest share another. */
static __always_inline __u32 parts_for(const struct tree *tree, const struct space *space)
{
    return 2LL * space->rss > tree->now.rss ? 1 : tree->spaces;
}

/* A peak is at most what the next survey finds, plus all that was given back before it. */
static __always_inline bool stakes_call_for_survey(struct tree *tree, __u64 stake)
{
    return stake &&
           __sync_fetch_and_add(&tree->pages_at_stake, stake) + stake > slack_at_peak(tree);
}

/* For the current thread. */
static __always_inline void set_calm_pages(const struct thread *thread, __s32 pages)
{
    if (!(thread->role & ROLE_CLOCKED))
        return;
    int process = bpf_get_current_pid_tgid() >> 32;
    struct clocked *entry = clocked_entry(process);
    if (entry->process == process)
        REFRESH(entry->calm_pages, pages);
}

/* `pages` is the rough size of the thread's space, and `stake` how far it may be about to fall. */
VERIFIED_ONCE int review(struct tree *tree, struct thread *thread, struct space *space, __s64 pages,
                         __s64 stake)
{
    if (!tree || !thread || !space)
        return 0;
    thread->after_lock = stake && thread->sharing;
    __s64 slack = slack_of(tree), growth = pages - space->rough;
    __u64 now = bpf_ktime_get_ns();
    if ((growth > slack || now >= next_survey_ns(tree)) &&
        (MAX(growth, (__s64)tree->faults) > watch_slack(slack) ||
         stakes_call_for_survey(tree, stake)))
        survey(tree, 0);
    thread->high_pages = MAX(pages - stake, 0);
    thread->low_pages = MIN(space->rough, thread->high_pages);
    /* A fork may bring the next survey forward. */
    __u64 next = next_survey_ns(tree), soon = now + survey_interval(tree);
    thread->due_ns = MIN(next, soon);
    thread->slack_pages = slack_of(tree);
    thread->parts = parts_for(tree, space);
    __s64 calm_growth = watch_slack(thread->slack_pages) << MARKED_SHIFT;
    set_calm_pages(thread, thread->parts == 1 ? space->rough + calm_growth : 0);
    return 0;
}

static __always_inline bool passes_part(const struct thread *thread, __u64 pages, __u64 slack_bytes)
{
    return pages * thread->parts * PAGE_BYTES > slack_bytes;
}

/* The kernel's high mark will then keep any spike. */
static __always_inline bool is_at_own_high(struct mm_struct *mm, __u64 pages)
{
    return pages + SLACK_MIN_BYTES / PAGE_BYTES >= mm->hiwater_rss;
}

/* The frequent path: it touches only the thread and its mm. `stake` is how many pages the
 * thread's call may give back, if it is in one. */
static __always_inline void watch_memory(struct thread *thread, struct task_struct *task,
                                         __s64 stake)
{
    struct mm_struct *mm = task->mm;
    if (!mm || (__u64)mm != thread->mm)
        return;
    __u64 faults = faults_of(task), new_faults = faults - thread->faults;
    __s64 pages = MAX(rough_pages(mm), 0);
    thread->low_pages = MIN(thread->low_pages, pages);
    __s64 growth = pages - thread->low_pages;
    int shift = thread->parts == 1 && is_at_own_high(mm, pages) ? MARKED_SHIFT : 0;
    bool due = growth >> shift > watch_slack(thread->slack_pages);
    if (stake) {
        /* Small calls count by what they did give back, which is mostly nothing. */
        thread->high_pages = MAX(thread->high_pages, pages);
        stake += thread->high_pages - pages;
        due |= passes_part(thread, stake, SLACK_MIN_BYTES) &&
               (growth > thread->slack_pages || bpf_ktime_get_ns() >= thread->due_ns);
    } else {
        due |= passes_part(thread, new_faults >> shift, WATCH_SLACK_BYTES);
    }
    if (!due && !(thread->sharing && new_faults) && !thread->after_lock)
        return;
    struct tree *tree = entry_of(&trees, thread->tree);
    struct space *space = space_of(tree, thread->space);
    report_faults(tree, thread, space, faults);
    review(tree, thread, space, pages, stake);
}

VERIFIED_ONCE int grew_beyond_slack(struct tree *tree, struct space *space, __u64 mm)
{
    struct pages pages = {};
    read_pages(mm, &pages);
    return tree && space && rss_of(&pages) - space->rss > slack_of(tree);
}

/* For a thread that gives up its mm. `intact` says that it is surely not freed yet. */
VERIFIED_ONCE int take_last_reading(struct tree *tree, struct thread *thread, struct space *space,
                                    __u64 faults, bool intact)
{
    if (!tree || !thread || !space || !space->mm)
        return 0;
    report_faults(tree, thread, space, faults);
    struct mm_struct *mm = (struct mm_struct *)thread->mm;
    if (READ_KERNEL(mm->mm_users.counter) > 0 && space->users > 1)
        return 0;
    /* Among thousands of small processes a survey at each exit would cost their number squared. */
    if (tree->spaces <= FEW_SPACES || grew_beyond_slack(tree, space, thread->mm) ||
        bpf_ktime_get_ns() >= next_survey_ns(tree))
        survey(tree, intact ? thread->mm : 0);
    /* It must leave the surveys before it is freed, or the next owner would be read. */
    __sync_lock_test_and_set(&space->mm, 0);
    return 0;
}

VERIFIED_ONCE int leave_space(struct thread *thread)
{
    if (!thread)
        return 0;
    __u32 number = __sync_lock_test_and_set(&thread->space, NO_SPACE);
    thread->mm = 0;
    struct tree *tree = number != NO_SPACE ? entry_of(&trees, thread->tree) : NULL;
    struct space *space = space_of(tree, number);
    if (tree && space && __sync_fetch_and_add(&space->users, -1) == 1) {
        __sync_lock_test_and_set(&space->mm, 0);
        leave_family(tree, space, number);
        free_slot(tree, number);
    }
    return 0;
}

static __always_inline void name_space(struct space *space, struct task_struct *task)
{
    space->pid = loader_pid(task);
    space->parent_pid = loader_pid(task->real_parent);
    space->start_ns = task->group_leader->start_boottime;
    read_comm(task, space->comm);
}

static __always_inline void bind_to_mm(struct thread *thread, struct task_struct *task)
{
    thread->mm = address_of(task->mm);
    thread->faults = faults_of(task);
    thread->space = NO_SPACE;
    thread->sharing = thread->after_lock = false;
    thread->low_pages = thread->high_pages = 0;
}

/* Lists the thread's mm as a new space. `parent` is the space that it was forked from, if any. */
static __always_inline void open_space(struct tree *tree, struct thread *thread,
                                       struct task_struct *task, __u32 parent)
{
    __u32 number = claim_slot(tree);
    struct space *space = space_of(tree, number);
    if (!space) {
        count_lost_member(tree);
        return;
    }
    *space = (struct space){.users = 1};
    name_space(space, task);
    if (parent != NO_SPACE) {
        /* A fork copies the parent's levels into the child's marks. */
        space->rss_mark = task->mm->hiwater_rss;
        space->vmem_mark = task->mm->hiwater_vm;
        share(tree, space_of(tree, parent), space, fork_name(parent, number), thread->mm);
        thread->sharing = true;
    }
    thread->space = number;
    thread->parts = parts_for(tree, space);
    __sync_lock_test_and_set(&space->mm, thread->mm);
}

static __always_inline void use_space(struct tree *tree, struct thread *thread, __u32 number)
{
    struct space *space = space_of(tree, number);
    if (!space)
        return;
    __sync_fetch_and_add(&space->users, 1);
    thread->space = number;
    thread->parts = parts_for(tree, space);
    thread->sharing = space->shared > 0;
}

static __always_inline void inherit_memory(struct tree *tree, struct thread *parent,
                                           struct task_struct *parent_task, struct thread *child,
                                           struct task_struct *child_task)
{
    child->slack_pages = parent->slack_pages;
    child->due_ns = parent->due_ns;
    bind_to_mm(child, child_task);
    if (child->mm == parent->mm) {
        child->low_pages = parent->low_pages;
        use_space(tree, child, parent->space);
    } else if (child->mm) {
        report_faults(tree, parent, space_of(tree, parent->space), faults_of(parent_task));
        open_space(tree, child, child_task, parent->space);
        parent->sharing = true;
        /* No rate bounds what a fork adds to the summed RSS. */
        if (rough_pages(child_task->mm) > slack_of(tree)) {
            tree->surveyed_ns = 0;
            parent->due_ns = 0;
        }
    }
}

static NOT_INLINED void follow_exec(struct thread *thread, struct task_struct *task)
{
    leave_space(thread);
    set_calm_pages(thread, 0);
    struct tree *tree = entry_of(&trees, thread->tree);
    bind_to_mm(thread, task);
    if (tree && thread->mm)
        open_space(tree, thread, task, NO_SPACE);
}
