/* Makes the kernel skip programs. Run from a timer interrupt, it takes the mmap lock, and so fires
 * that tracepoint inside any program that was already running on it. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

static long ignore(void *task, void *mapping, void *context)
{
    return task && mapping && context;
}

SEC("perf_event")
int interrupt(void)
{
    bpf_find_vma(bpf_get_current_task_btf(), 0, ignore, NULL, 0);
    return 0;
}
