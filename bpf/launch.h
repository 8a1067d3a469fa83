/* Looks at a new program's arguments and environment, to tell whether it starts a task. */
#pragma once

#include "bpf/tree.h"

enum {
    PIECE_BYTES = 128,
    /* Enough for 2 MiB of variables. */
    PIECES_PER_RUN = 128,
    PIECE_RUNS = 128,
};

struct cursor {
    __u64 at, end;
    __u64 after_nul; /* 1 if a string starts at `at` */
};

static __always_inline bool matches(const struct pattern *pattern, const __u64 *text, int bytes)
{
    for (int word = 0; word < bytes / 8; word++)
        if ((text[word] ^ pattern->text[word]) & pattern->mask[word])
            return false;
    return true;
}

/* It must have a value. */
VERIFIED_ONCE int is_wanted_variable(__u64 at)
{
    __u64 text[VARIABLE_PATTERN_BYTES / 8 + 1];
    long length = bpf_probe_read_user_str(text, sizeof text, (void *)at);
    for (int i = 0; length > 0 && i < MAX_VARIABLES && patterns.variables[i].length; i++) {
        const struct pattern *pattern = &patterns.variables[i];
        if (matches(pattern, text, VARIABLE_PATTERN_BYTES) && (__u64)length > pattern->length + 1)
            return true;
    }
    return false;
}

/* `starts` has the low bit of each byte, from `at` on, where a variable starts. */
VERIFIED_ONCE long find_variable_among(__u64 at, __u64 starts)
{
    for (int byte = 0; byte < 8; byte++)
        if (starts >> 8 * byte & 1 && is_wanted_variable(at + byte))
            return at + byte;
    return 0;
}

#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

/* The low bit of each byte that is 0. */
static __always_inline __u64 nuls_in(__u64 word)
{
    return ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) >> 7 & EACH_BYTE(1);
}

/* The bit for the byte that `start` marks, or for 0 if it marks none. */
static __always_inline bool is_among(__u64 letters, __u64 word, __u64 start)
{
    __u64 letter = (word & start * 0xff) * EACH_BYTE(1) >> 56;
    return letters >> letter % 64 & 1;
}

/* Whether several variables start in the word, or one with wanted first letters. The second may lie
 * beyond the word. */
static __always_inline bool may_hold_variable(__u64 word, __u64 starts)
{
    return starts & (starts - 1) || (is_among(patterns.initials, word, starts) &&
                                     is_among(patterns.seconds | 1, word >> 8, starts));
}

/* A read costs far more than its bytes, so this takes a piece at a time and not a string. */
VERIFIED_ONCE long find_variable_in_piece(struct cursor *cursor)
{
    if (!cursor)
        return 0;
    __u64 words[PIECE_BYTES / 8] = {};
    __u64 at = cursor->at, bytes = cursor->end - at, after_nul = cursor->after_nul;
    barrier_var(bytes);
    if (bytes > sizeof words)
        bytes = sizeof words;
    cursor->at += sizeof words;
    bpf_probe_read_user(words, bytes, (void *)at);
    for (int i = 0; i < PIECE_BYTES / 8; i++) {
        __u64 nuls = nuls_in(words[i]), starts = (nuls << 8 | after_nul) & ~nuls;
        after_nul = nuls >> 56;
        if (!may_hold_variable(words[i], starts))
            continue;
        long found = find_variable_among(at + 8 * i, starts);
        if (found)
            return found;
    }
    cursor->after_nul = after_nul;
    return 0;
}

VERIFIED_ONCE long find_variable_in_run(struct cursor *cursor)
{
    for (int i = 0; cursor && i < PIECES_PER_RUN && cursor->at < cursor->end; i++) {
        long found = find_variable_in_piece(cursor);
        if (found)
            return found;
    }
    return 0;
}

/* The address of the first wanted variable, or 0. */
VERIFIED_ONCE long find_variable(__u64 start, __u64 end)
{
    struct cursor cursor = {start, end, .after_nul = 1};
    for (int i = 0; i < PIECE_RUNS && cursor.at < cursor.end; i++) {
        long found = find_variable_in_run(&cursor);
        if (found)
            return found;
    }
    return 0;
}

/* The address after a string's NUL, or 0 if it is longer than a label's script. */
VERIFIED_ONCE long string_end(__u64 at)
{
    char text[PIECE_BYTES];
    for (__u32 i = 0; i < sizeof blank.label.script / PIECE_BYTES; i++) {
        long length = bpf_probe_read_user_str(text, sizeof text, (void *)at);
        if (length < PIECE_BYTES)
            return length > 0 ? at + length : 0;
        at += PIECE_BYTES - 1;
    }
    return 0;
}

/* The address of the first argument, if the program is a shell and that a wanted script; or 0. */
VERIFIED_ONCE long find_script(__u64 start, __u64 end)
{
    if (!patterns.scripts[0].length)
        return 0;
    __u64 script = string_end(start);
    char shell[sizeof "sh"];
    if (!script || script >= end ||
        bpf_probe_read_user(shell, sizeof shell, (void *)(script - sizeof shell)) ||
        shell[0] != 's' || shell[1] != 'h')
        return 0;
    __u64 tail[SCRIPT_PATTERN_BYTES / 8];
    if (bpf_probe_read_user(tail, sizeof tail, (void *)(string_end(script) - sizeof tail)))
        return 0;
    for (int i = 0; i < MAX_SCRIPTS && patterns.scripts[i].length; i++)
        if (matches(&patterns.scripts[i], tail, sizeof tail))
            return script;
    return 0;
}

static __always_inline bool is_java(struct task_struct *task)
{
    char comm[COMM_BYTES];
    read_comm(task, comm);
    return comm[0] == 'j' && comm[1] == 'a' && comm[2] == 'v' && comm[3] == 'a' && !comm[4];
}

static __always_inline bool claim_first_jvm(struct tree *tree)
{
    return !tree->has_jvm && !__sync_lock_test_and_set(&tree->has_jvm, true);
}

/* Its CPU so far is carried over, so that `jvm_cpu_ns` follows the process's own clock. */
static __always_inline void become_first_jvm(struct tree *tree, struct thread *thread,
                                             struct task_struct *task)
{
    struct usage *usage = entry_of(&usages, thread->tree);
    __u64 past_ns = task->signal->sum_sched_runtime;
    /* In this order a count in between is carried twice, which only hides some lag. */
    __sync_fetch_and_or(&thread->role, ROLE_FIRST_JVM | ROLE_CLOCKED);
    *clocked_entry(task->tgid) = (struct clocked){task->tgid, 0};
    if (usage)
        __sync_fetch_and_add(&usage->jvm_cpu_ns, past_ns + ONCE(thread->counted.cpu_ns));
    ONCE(tree->jvm_is_clocked) = true;
}

/* The attempt id comes last, after options of any length. */
static __always_inline void label_jvm(struct label *label, struct task_struct *task)
{
    __u64 end = task->mm->arg_end;
    __u64 bytes = end - task->mm->arg_start;
    label->arguments_cut = bytes > sizeof label->arguments;
    barrier_var(bytes);
    if (bytes > sizeof label->arguments)
        bytes = sizeof label->arguments;
    if (bpf_probe_read_user(label->arguments, bytes, (void *)(end - bytes)) == 0)
        label->argument_bytes = bytes;
    read_ids(task, &label->jvm);
    __sync_lock_test_and_set(&label->has_jvm, true);
}

static __always_inline void announce_label(struct tree *tree, struct label *label)
{
    __sync_fetch_and_add(&label->revision, 1);
    notify(tree, EVENT_LABEL, NULL);
}

/* Opens a tree if a process that is in none has just launched a task. Returns its thread. */
static __always_inline struct thread *open_if_launch(struct thread *thread,
                                                     struct task_struct *task)
{
    __u32 standing = thread ? thread->standing : OUTSIDE;
    __u64 script = 0, variable = 0;
    if (standing != OPEN_AT_EXEC) {
        if (!matches_launches || standing != OUTSIDE)
            return NULL;
        struct mm_struct *mm = task->mm;
        script = find_script(mm->arg_start, mm->arg_end);
        variable = find_variable(mm->env_start, mm->env_end);
        if (!(script | variable) || !loader_pid(task))
            return NULL;
    }
    thread = thread_create(task);
    if (!thread)
        __sync_fetch_and_add(&losses.trees, 1);
    if (!thread || !change_standing(thread, standing, JOINING))
        return NULL;
    struct tree *tree = open_tree(__sync_fetch_and_add(&last_tree, 1) + 1, task);
    struct label *label = tree ? entry_of(&labels, tree->id) : NULL;
    if (!label) {
        thread->standing = REFUSED;
        return NULL;
    }
    if (script)
        bpf_probe_read_user_str(label->script, sizeof label->script, (void *)script);
    if (variable)
        bpf_probe_read_user_str(label->variable, sizeof label->variable, (void *)variable);
    thread->space = NO_SPACE;
    admit(tree, thread, task, ROLE_ROOT);
    announce_label(tree, label);
    return thread;
}

/* Notes what a member's new program tells about its tree. */
static __always_inline void label_exec(struct tree *tree, struct thread *thread,
                                       struct task_struct *task)
{
    bool java = is_java(task);
    bool may_be_script = matches_launches && thread->role == ROLE_ROOT && !tree->has_jvm;
    struct label *label = java || may_be_script ? entry_of(&labels, tree->id) : NULL;
    if (!label)
        return;
    if (java) {
        if (claim_first_jvm(tree)) {
            become_first_jvm(tree, thread, task);
            label_jvm(label, task);
            announce_label(tree, label);
        }
        struct process_ids process;
        read_ids(task, &process);
        notify(tree, EVENT_JVM, &process);
    } else if (!label->script[0]) {
        /* A tree may open at `nice`, by its variable, before the shell starts. */
        __u64 script = find_script(task->mm->arg_start, task->mm->arg_end);
        if (script) {
            bpf_probe_read_user_str(label->script, sizeof label->script, (void *)script);
            announce_label(tree, label);
        }
    }
}
