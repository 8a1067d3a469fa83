/* Tells what this kernel has, and why the programs cannot run here. */
#include "probe/probe.h"

#include "error.h"

#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

bool probe_check_privileges(GError **error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
#define HAS(capability) (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability))
    return HAS(CAP_SYS_ADMIN) || (HAS(CAP_BPF) && HAS(CAP_PERFMON)) ||
           fail(error, "loading BPF programs needs root, or the capabilities CAP_BPF and "
                       "CAP_PERFMON. Run it with sudo.");
}

bool probe_check_btf(GError **error)
{
    return access(KERNEL_BTF, R_OK) == 0 ||
           fail(error,
                "cannot read the kernel's BTF, " KERNEL_BTF ": %s. Mount /sys, or boot a "
                "kernel built with CONFIG_DEBUG_INFO_BTF=y.",
                g_strerror(errno));
}

bool probe_check_kernel(GError **error)
{
    static const struct {
        const char *type, *what;
        int kind;
    } needs[] = {
#define TRACEPOINT(name) {"btf_trace_" name, "the tracepoint " name, BTF_KIND_TYPEDEF}
        TRACEPOINT("sched_switch"),
        TRACEPOINT("task_newtask"),
        TRACEPOINT("sched_process_exec"),
        TRACEPOINT("sched_process_exit"),
        TRACEPOINT("hrtimer_expire_entry"),
        TRACEPOINT("mmap_lock_start_locking"),
        {"bpf_iter__task", "BPF iterators", BTF_KIND_STRUCT},
        {"bpf_local_storage", "BPF task storage", BTF_KIND_STRUCT},
    };
    struct btf *btf = btf__parse_raw(KERNEL_BTF);
    if (!btf)
        return fail(error, "cannot parse " KERNEL_BTF ": %s. Install a newer libbpf.",
                    g_strerror(errno));
    const char *missing = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(needs) && !missing; i++)
        if (btf__find_by_name_kind(btf, needs[i].type, needs[i].kind) < 0)
            missing = needs[i].what;
    btf__free(btf);
    return !missing || fail(error,
                            "this kernel lacks %s. Boot Linux 5.14 or later, built with "
                            "CONFIG_BPF_EVENTS=y.",
                            missing);
}

bool probe_has_atomic_counters(void)
{
    /* An older kernel may have the newer counters by a backport. Looking takes 10 ms. */
    struct utsname host;
    if (uname(&host) == 0 && strverscmp(host.release, "6.2") >= 0)
        return false;
    struct btf *btf = btf__parse_raw(KERNEL_BTF);
    bool atomic = !btf || btf__find_by_name_kind(btf, "mm_rss_stat", BTF_KIND_STRUCT) > 0;
    btf__free(btf);
    return atomic;
}
