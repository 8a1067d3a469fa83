/* Turns the kernel's counts into a task's figures. */
#pragma once

#include "bpf/shared.h"
#include "task/task.h"

/* Who and when: what never changes. */
void figures_begin(struct record *record, const struct label *label);

/* The CPU that the task's first JVM has used and the programs have not yet counted. */
int64_t figures_jvm_lag_ns(const struct task *task, const struct tree *tree,
                           const struct usage *usage);

/* `skips` is how many programs the kernel has skipped during the tree's life. */
void figures_update(struct task *task, const struct tree *tree, const struct usage *usage,
                    int64_t skips);

/* Apart, since only a final record needs them. */
void figures_name_holders(struct record *record, const struct tree *tree);

/* `spaces` holds struct space. */
void figures_list_processes(struct task *task, const GArray *spaces);
