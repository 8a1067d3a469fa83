/* A tree's life: it opens, gains members, counts their CPU, and ends with the last of them. */
#pragma once

#include "bpf/memory.h"

/* Hadoop's default interval between a task's samples of its own tree. */
#define BRIEF_LIFE_NS 6000000000ULL

static __always_inline void notify(struct tree *tree, enum event_kind kind,
                                   const struct process_ids *process)
{
    struct event event = {.tree = tree->id, .kind = kind};
    if (process)
        event.process = *process;
    if (bpf_ringbuf_output(&events, &event, sizeof event, 0) == 0)
        return;
    /* The loader finds the tree all the same, but perhaps too late to read its files. */
    __sync_fetch_and_add(&tree->lost, 1);
    __sync_fetch_and_add(&losses.wakeups, 1);
}

/* Only one of several racing callers succeeds. */
static __always_inline bool change_standing(struct thread *thread, __u32 from, __u32 to)
{
    return __sync_val_compare_and_swap(&thread->standing, from, to) == from;
}

static __always_inline bool is_counted(const struct thread *thread)
{
    return thread->standing == MEMBER || thread->standing == EXITED;
}

/* Makes the entries of a tree that its caller holds open. The label may be there already. */
static __always_inline struct tree *open_tree(__u64 id, struct task_struct *root)
{
    bpf_map_update_elem(&labels, &id, &blank, BPF_NOEXIST);
    struct label *label = entry_of(&labels, id);
    struct tree *tree = NULL;
    if (label && bpf_map_update_elem(&usages, &id, &blank, BPF_NOEXIST) == 0 &&
        bpf_map_update_elem(&trees, &id, &blank, BPF_NOEXIST) == 0)
        tree = entry_of(&trees, id);
    if (!label || !tree) {
        bpf_map_delete_elem(&labels, &id);
        bpf_map_delete_elem(&usages, &id);
        __sync_fetch_and_add(&losses.trees, 1);
        return NULL;
    }
    read_ids(root, &label->root);
    read_comm(root, label->command);
    tree->start_ns = root->group_leader->start_boottime;
    tree->unfinished = 1;
    ONCE(tree->id) = id;
    return tree;
}

/* The caller has counted the thread in `unfinished`. */
static __always_inline void admit(struct tree *tree, struct thread *thread,
                                  struct task_struct *task, __u32 role)
{
    thread->tree = tree->id;
    thread->role = role;
    __sync_fetch_and_add(&tree->running, 1);
    __sync_fetch_and_add(&tree->threads, 1);
    if (task->pid == task->tgid)
        __sync_fetch_and_add(&tree->processes, 1);
    __sync_lock_test_and_set(&thread->standing, MEMBER);
}

static __always_inline __u32 inherited_role(__u32 parent_role, struct task_struct *child)
{
    if (child->pid != child->tgid)
        return parent_role;
    return parent_role & (ROLE_FIRST_JVM | ROLE_JVM_CHILD) ? ROLE_JVM_CHILD : 0;
}

VERIFIED_ONCE int add_usage(__u64 tree, __u32 role, const struct clocks *growth)
{
    struct usage *usage = entry_of(&usages, tree);
    if (!usage || !growth)
        return 0;
    /* Atomic only against this CPU's own interrupts. */
    if (role & ROLE_CLOCKED)
        __sync_fetch_and_add(&usage->jvm_cpu_ns, growth->cpu_ns);
    __sync_fetch_and_add(&usage->all.cpu_ns, growth->cpu_ns);
    __sync_fetch_and_add(&usage->all.user_ns, growth->user_ns);
    __sync_fetch_and_add(&usage->all.system_ns, growth->system_ns);
    __sync_fetch_and_add(&usage->all.wait_ns, growth->wait_ns);
    __sync_fetch_and_add(&usage->all.switches, growth->switches);
    if (role & ROLE_JVM_CHILD)
        __sync_fetch_and_add(&usage->child_cpu_ns, growth->cpu_ns);
    return 0;
}

/* Works from the kernel's own totals, so that a skipped or repeated call changes nothing. */
static NOT_INLINED void count_cpu(struct thread *thread, struct task_struct *task)
{
    struct clocks clocks = clocks_of(task);
#define TAKE_GROWTH(member) \
    clocks.member = raise_to((__s64 *)&thread->counted.member, clocks.member)
    TAKE_GROWTH(cpu_ns);
    TAKE_GROWTH(user_ns);
    TAKE_GROWTH(system_ns);
    TAKE_GROWTH(wait_ns);
    TAKE_GROWTH(switches);
    add_usage(thread->tree, thread->role, &clocks);
}

static __always_inline void exit_thread(struct thread *thread, struct task_struct *task)
{
    struct tree *tree = entry_of(&trees, thread->tree);
    if (!tree || !change_standing(thread, MEMBER, EXITED))
        return;
    struct signal_struct *signal = task->signal;
    if (thread->role & ROLE_ROOT && signal->live.counter == 0) {
        tree->root_status = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code
                                                              : task->group_leader->exit_code;
        tree->root_ended = true;
    }
    if (thread->role & ROLE_CLOCKED && signal->live.counter == 0)
        __sync_val_compare_and_swap(&clocked_entry(task->tgid)->process, task->tgid, 0);
    __sync_fetch_and_add(&tree->running, -1);
}

/* At a thread's last switch. That program runs with interrupts off, so it is never skipped. */
static __always_inline void finish_thread(struct thread *thread, struct task_struct *task)
{
    if (thread->standing == MEMBER)
        exit_thread(thread, task);
    struct tree *tree = entry_of(&trees, thread->tree);
    if (!tree || !change_standing(thread, EXITED, FINISHED))
        return;
    leave_space(thread);
    __u64 now = bpf_ktime_get_boot_ns();
    if (thread->role & ROLE_JVM_CHILD && now - task->group_leader->start_boottime < BRIEF_LIFE_NS) {
        struct usage *usage = entry_of(&usages, thread->tree);
        if (usage)
            __sync_fetch_and_add(&usage->brief_child_cpu_ns, thread->counted.cpu_ns);
    }
    /* The kernel also marks a process that was leaving anyway, and sends that one no signal. */
    if (task->signal->oom_mm && task->signal->group_exit_code == SIGKILL)
        tree->oom_killed = true;
    if (__sync_fetch_and_add(&tree->unfinished, -1) == 1) {
        ONCE(tree->end_ns) = now;
        notify(tree, EVENT_END, NULL);
    } else if (thread->role & ROLE_ROOT && tree->root_ended && task->pid == task->tgid) {
        notify(tree, EVENT_ROOT_END, NULL);
    }
}
