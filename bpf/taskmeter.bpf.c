/* The programs. Hooks run on the kernel's events, and the rest when the loader asks.
 * Before Linux 6.1 the kernel warns, or panics, if a raw_tp program uses one of our hash maps. */
#include "bpf/adopt.h"
#include "bpf/glance.h"

#include <bpf/bpf_tracing.h>

/* BPF_PROG gives each hook a context parameter that it need not use. */
#pragma clang diagnostic ignored "-Wunused-parameter"

char LICENSE[] SEC("license") = PROGRAM_LICENSE;

/* Hooks run from cold caches, and clang puts a function's only exit at its far end. */
#define END_HOOK_IF(value, is) \
    asm volatile("if %0 != %1 goto +2; r0 = 0; exit" : : "r"((long)(value)), "i"(is))

static __always_inline void take_news(struct task_struct *task, int news)
{
    END_HOOK_IF(news, 0);
    END_HOOK_IF(task->bpf_storage, 0);
    struct thread *thread = thread_of(task);
    if (!thread || !is_counted(thread))
        return;
    if (news & NEW_CPU_STEP)
        count_cpu(thread, task);
    if (faults_of(task) != thread->faults)
        watch_memory(thread, task, 0);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, __attribute__((unused)) bool preempted, struct task_struct *task,
             struct task_struct *next)
{
    int news = news_of(task, next, false);
    if (task->__state != TASK_DEAD) {
        take_news(task, news);
        return 0;
    }
    struct thread *thread = thread_of(task);
    if (thread && is_counted(thread)) {
        count_cpu(thread, task);
        finish_thread(thread, task);
    }
    return 0;
}

/* The scheduler's tick is one of these timers. It keeps a thread that never leaves its CPU
 * current, and bounds what a fall that takes no lock can hide. */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_timer)
{
    struct task_struct *task = bpf_get_current_task_btf();
    END_HOOK_IF(task->mm, 0);
    take_news(task, news_of(task, task, true));
    return 0;
}

/* A peak comes just before a fall, and nearly every fall starts by taking the mmap lock. Where
 * the counters are atomics, each fault takes that lock too and `rss_stat` is the rare event: there
 * the loader attaches this program to that tracepoint, which also starts with the mm. */
SEC("tp_btf/mmap_lock_start_locking")
int BPF_PROG(on_mm_change, __u64 mm)
{
    struct task_struct *task = bpf_get_current_task_btf();
    END_HOOK_IF(task->bpf_storage, 0);
    int stake = pages_at_stake(task, mm);
    END_HOOK_IF(stake, UNRELATED_CALL);
    struct thread *thread = thread_of(task);
    if (!thread || !is_counted(thread))
        return 0;
    bool exiting = task->flags & PF_EXITING;
    /* Atomic counters get what an exiting thread had cached one by one, so wait for them all. */
    if ((__u64)task->mm == ONCE(thread->mm) && (!exiting || HAS_ATOMIC_COUNTERS)) {
        if (exiting)
            thread->slack_pages = 0;
        /* A fall in a forked process is settled before a new mapping's growth can hide it. */
        if (mm == (__u64)task->mm && (stake || thread->after_lock))
            watch_memory(thread, task, stake);
        return 0;
    }
    bool is_own = mm == ONCE(thread->mm);
    if (exiting && !is_own)
        return 0;
    struct tree *tree = entry_of(&trees, thread->tree);
    take_last_reading(tree, thread, space_of(tree, thread->space), faults_of(task), is_own);
    if (exiting)
        leave_space(thread);
    else
        follow_exec(thread, task);
    return 0;
}

/* Unlike sched_process_fork, this also fires for the threads that io_uring starts. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child_task)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *parent = thread_of(task);
    if (!parent || (parent->standing != MEMBER && parent->standing != REFUSED))
        return 0;
    struct thread *child = thread_create(child_task);
    struct tree *tree = parent->standing == MEMBER ? entry_of(&trees, parent->tree) : NULL;
    if (child && tree) {
        __sync_fetch_and_add(&tree->unfinished, 1);
        inherit_memory(tree, parent, task, child, child_task);
        admit(tree, child, child_task, inherited_role(parent->role, child_task));
    } else if (child) {
        child->standing = REFUSED;
    } else if (tree) {
        count_lost_member(tree);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    if (!thread || thread->standing != MEMBER)
        thread = open_if_launch(thread, task);
    struct tree *tree = thread ? entry_of(&trees, thread->tree) : NULL;
    if (!tree)
        return 0;
    if ((__u64)task->mm != ONCE(thread->mm))
        follow_exec(thread, task);
    struct space *space = space_of(tree, thread->space);
    if (space)
        name_space(space, task);
    label_exec(tree, thread, task);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    struct thread *thread = thread_of(task);
    if (thread && thread->standing == MEMBER)
        exit_thread(thread, task);
    /* Since Linux 6.16 the thread still has its mm here, and will take its lock to give it up. */
    if (thread && is_counted(thread) && !task->mm)
        leave_space(thread);
    return 0;
}

/* Answers the loader's next query. It is attached to no socket. */
SEC("socket")
int read_tree(void)
{
    struct query *query = &queries[queries_answered++ % QUERY_TREES];
    struct tree *tree = entry_of(&trees, query->id);
    if (tree && !tree->end_ns)
        survey(tree, 0);
    bpf_probe_read_kernel(query->row, sizeof query->row, tree ?: &blank.tree);
    return 0;
}

SEC("iter/task")
int adopt_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (task)
        adopt(task);
    return 0;
}

/* Counts every member's CPU up to now, and lists them if asked. */
SEC("iter/task")
int read_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    if (!thread || thread->standing < MEMBER)
        return 0;
    if (is_counted(thread))
        count_cpu(thread, task);
    if (!lists_threads)
        return 0;

    struct thread_row row = {.tree = thread->tree,
                             .cpu_ns = task->se.sum_exec_runtime,
                             .role = thread->role,
                             .is_leader = task->pid == task->tgid};
    read_ids(task, &row.process);
    read_comm(task, row.comm);
    if (row.is_leader)
        row.cpu_ns += task->signal->sum_sched_runtime;
    struct mm_struct *mm = task->mm;
    if (mm && (row.is_leader || !task->group_leader->mm)) {
        struct pages pages = {};
        read_pages(address_of(mm), &pages);
        row.rss = rss_of(&pages);
        row.vmem = mm->total_vm;
    }
    bpf_seq_write(context->meta->seq, &row, sizeof row);
    return 0;
}

/* Run once by the loader, in its own context, before any hook is attached. */
SEC("raw_tp")
int calibrate(void)
{
    struct task_struct *loader = (struct task_struct *)bpf_get_current_task();
    struct pid *pid = READ_KERNEL(loader->thread_pid);
    loader_level = READ_KERNEL(pid->level);
    loader_namespace = (__u64)UPID(pid, loader_level, ns);
    counts_waits = HAS_WAIT_CLOCK;
    if (HAS_ATOMIC_COUNTERS)
        return 0;

    /* No symbol gives the per-CPU offsets everywhere, but a per-CPU map of our own shows them. */
    struct bpf_array *array = (struct bpf_array *)address_of(&cpu_places);
    __u64 base = (__u64)READ_KERNEL(array->pptrs[0]);
    for (__u32 cpu = 0; cpu < cpu_count && cpu < MAX_CPUS; cpu++)
        cpu_offsets[cpu] =
            address_of(bpf_map_lookup_percpu_elem(&cpu_places, &(__u32){0}, cpu)) - base;
    return 0;
}
