/* Tells from a thread's system call how much memory its taking of the mmap lock may give back.
 * Most who take it neither map nor unmap: faults, mprotect, and readers of procfs. */
#pragma once

#include "bpf/compat.h"

enum { UNKNOWN_STAKE = 0x7fffffff, UNRELATED_CALL = -1, SMALL_FALL_PAGES = 32 };
enum { STACK_GAP_BYTES = 32 << 10 }; /* glibc spares 16 KiB under the stack pointer */

/* From x86-64's stable interface. */
enum {
    CALL_MMAP = 9,
    CALL_MUNMAP = 11,
    CALL_BRK = 12,
    CALL_IOCTL = 16,
    CALL_MREMAP = 25,
    CALL_MADVISE = 28,
    CALL_SHMAT = 30,
    CALL_EXECVE = 59,
    CALL_SHMDT = 67,
    CALL_REMAP_FILE_PAGES = 216,
    CALL_EXECVEAT = 322,
    CALL_PROCESS_MADVISE = 440,
    FIRST_X32_CALL = 0x40000000,
    MAP_FIXED = 0x10,
    MAP_DENYWRITE = 0x800,
    X86_HUGE_PAGE_BYTES = 2 << 20,
};

static __always_inline int pages_within(__u64 bytes)
{
    return MIN(bytes / X86_PAGE_BYTES + 1, UNKNOWN_STAKE);
}

/* A space that is still at its own high has no fall to settle, and a small mapping can start none
 * that matters: the next one will find it lower. */
static __always_inline int stake_of_mapping(struct mm_struct *mm, int pages)
{
    return (__s64)mm->hiwater_rss - rough_pages(mm) + pages <= SMALL_FALL_PAGES ? UNRELATED_CALL
                                                                                : pages;
}

/* glibc discards an ending thread's whole stack, of which the thread has filled no more pages than
 * it took faults, if there is no room for a huge one. */
static __always_inline int stake_of_advice(struct task_struct *task, struct pt_regs *call)
{
    __u64 bytes = call->si;
    if (bytes < X86_HUGE_PAGE_BYTES && call->sp - (call->di + bytes) < STACK_GAP_BYTES)
        bytes = MIN(bytes, faults_of(task) * X86_PAGE_BYTES);
    return pages_within(bytes);
}

/* At most this many pages. A thread that exits gives back all, whatever call it was in. */
static __always_inline int pages_at_stake(struct task_struct *task, __u64 locked_mm)
{
    if (!IS_X86 || HAS_ATOMIC_COUNTERS || task->flags & PF_EXITING ||
        task->thread_info.status & TS_COMPAT)
        return UNKNOWN_STAKE;
    struct pt_regs *call = (struct pt_regs *)bpf_task_pt_regs(task);
    int number = call->orig_ax; /* -1 in a fault */
    switch (number) {
    case CALL_MMAP:
        /* Only the dynamic linker still passes the second flag, and it maps over untouched room. */
        return stake_of_mapping(task->mm, (call->r10 & (MAP_FIXED | MAP_DENYWRITE)) == MAP_FIXED
                                              ? pages_within(call->si)
                                              : 0);
    case CALL_MUNMAP:
        return pages_within(call->si);
    case CALL_MADVISE:
        return stake_of_advice(task, call);
    case CALL_BRK:
        if (call->di && call->di < task->mm->brk)
            return pages_within(task->mm->brk - call->di);
        return stake_of_mapping(task->mm, 0);
    case CALL_EXECVE:
    case CALL_EXECVEAT:
        /* The old address space gets a last reading as it ends or, if something else holds it,
         * before the new one has more than a stack. */
        return locked_mm == (__u64)task->mm && task->mm->map_count > 1 ? UNRELATED_CALL : 0;
    case CALL_IOCTL:
    case CALL_MREMAP:
    case CALL_SHMAT:
    case CALL_SHMDT:
    case CALL_REMAP_FILE_PAGES:
    case CALL_PROCESS_MADVISE:
        return UNKNOWN_STAKE;
    default:
        return number >= FIRST_X32_CALL ? UNKNOWN_STAKE : UNRELATED_CALL;
    }
}
