/* Takes threads that are already running into trees. The loader marks the roots, and then walks
 * all threads until a walk changes nothing. */
#pragma once

#include "bpf/launch.h"

struct search {
    __u64 mm, found; /* no padding: older verifiers refuse stack that was never written */
};

VERIFIED_ONCE int match_space(struct tree *tree, struct space *space, __u32 number,
                              struct search *search)
{
    if (tree && space && search && space->mm == search->mm)
        search->found = number;
    return 0;
}

DEFINE_SPACE_WALK(find_space, match_space, struct search)

/* False if the tree has ended. */
VERIFIED_ONCE int hold_open(struct tree *tree)
{
    RETRY {
        __u32 unfinished = tree ? ONCE(tree->unfinished) : 0;
        if (!unfinished)
            break;
        if (__sync_val_compare_and_swap(&tree->unfinished, unfinished, unfinished + 1) ==
            unfinished)
            return true;
    }
    return false;
}

/* The CPU of a process's dead threads and of the children that it has waited for. */
static __always_inline void count_past(struct thread *thread, struct signal_struct *signal)
{
    struct clocks past = {
        .cpu_ns = signal->sum_sched_runtime + signal->cutime + signal->cstime,
        .user_ns = signal->utime + signal->cutime,
        .system_ns = signal->stime + signal->cstime,
        .switches = signal->nvcsw + signal->nivcsw + signal->cnvcsw + signal->cnivcsw,
    };
    add_usage(thread->tree, thread->role, &past);
}

static __always_inline void adopt_into(struct tree *tree, struct thread *thread,
                                       struct task_struct *task, __u32 role)
{
    bind_to_mm(thread, task);
    if (thread->mm) {
        struct search search = {thread->mm, NO_SPACE};
        find_space(tree, &search);
        if (search.found == NO_SPACE)
            open_space(tree, thread, task, NO_SPACE);
        else
            use_space(tree, thread, search.found);
    }
    bool is_leader = task->pid == task->tgid;
    if (is_leader && is_java(task) && claim_first_jvm(tree))
        role |= ROLE_FIRST_JVM;
    admit(tree, thread, task, role);
    if (is_leader)
        count_past(thread, task->signal);
    count_cpu(thread, task);
    /* Its last switch may have come before it was a member. */
    if (ONCE(task->__state) == TASK_DEAD)
        finish_thread(thread, task);
    __sync_fetch_and_add(&adoption_steps, 1);
}

static __always_inline void adopt(struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    __u32 standing = thread ? thread->standing : OUTSIDE;
    __u64 id;
    __u32 role;
    bool marked = standing == TO_ADOPT;
    if (thread && marked) {
        id = thread->tree;
        role = thread->role;
    } else {
        bool is_leader = task->pid == task->tgid;
        struct thread *elder = thread_of(is_leader ? task->real_parent : task->group_leader);
        if (standing != OUTSIDE || !elder)
            return;
        marked = !is_leader && elder->standing == TO_ADOPT;
        if (!marked && elder->standing < MEMBER)
            return;
        id = elder->tree;
        role = inherited_role(elder->role, task);
    }

    struct tree *tree = entry_of(&trees, id);
    bool opens = marked && role & ROLE_ROOT && !tree;
    /* A leader that has left would end its tree at once. One of its threads opens it. */
    if (opens && task->__state == TASK_DEAD && task->signal->live.counter > 0)
        return;
    /* A tree that was seen from its start has all of its members. Other children of its root are
     * from before it opened. */
    if (!opens && !(tree && (tree->adopted || tree->lost)))
        return;
    if (task->__state == TASK_NEW) {
        /* Its fork may yet be seen. Look again on the next walk. */
        __sync_fetch_and_add(&adoption_steps, 1);
        return;
    }
    thread = thread_create(task);
    if (!thread && tree)
        count_lost_member(tree);
    if (!thread || !change_standing(thread, standing, JOINING))
        return;
    if (opens) {
        tree = open_tree(id, task);
        if (tree)
            tree->adopted = true;
    }
    if (tree && (opens || hold_open(tree)))
        adopt_into(tree, thread, task, role);
    else
        thread->standing = REFUSED;
}
