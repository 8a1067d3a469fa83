/* Has the kernel verify the hooks side by side. One after another they are most of a start.
 *
 * libbpf loads each program as soon as it has relocated it. At that point a thread takes the
 * instructions, and libbpf gets an empty program, whose descriptor later becomes the real one's. */
#include "probe/loaded.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

struct verifier {
    const struct bpf_program *program;
    /* Copies, since libbpf frees its own if a later program fails. */
    struct bpf_insn *instructions;
    size_t instruction_count;
    struct bpf_prog_load_opts *options;
    void *functions, *lines;
    pthread_t thread;
    bool started;
    int fd; /* or a negated errno */
};

static struct verifier verifiers[MAX_HOOKS];
static int verifier_count;

static void *verify(void *context)
{
    struct verifier *verifier = context;
    verifier->fd = bpf_prog_load(
        bpf_program__type(verifier->program), bpf_program__name(verifier->program), PROGRAM_LICENSE,
        verifier->instructions, verifier->instruction_count, verifier->options);
    return NULL;
}

static int hand_over(struct bpf_program *program, struct bpf_prog_load_opts *options,
                     G_GNUC_UNUSED long cookie)
{
    size_t count = bpf_program__insn_cnt(program);
    struct verifier *verifier = &verifiers[verifier_count++];
    *verifier = (struct verifier){
        .program = program,
        .instructions = g_memdup2(bpf_program__insns(program), count * sizeof(struct bpf_insn)),
        .instruction_count = count,
        .options = g_memdup2(options, options->sz),
        .functions = g_memdup2(options->func_info,
                               (size_t)options->func_info_cnt * options->func_info_rec_size),
        .lines = g_memdup2(options->line_info,
                           (size_t)options->line_info_cnt * options->line_info_rec_size),
    };
    verifier->options->func_info = verifier->functions;
    verifier->options->line_info = verifier->lines;
    /* Where no thread can start, GLib would abort. libbpf then loads the real program itself. */
    verifier->started = pthread_create(&verifier->thread, NULL, verify, verifier) == 0;
    if (!verifier->started)
        return 0;

    struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                     {.code = BPF_JMP | BPF_EXIT}};
    options->func_info_cnt = options->line_info_cnt = 0;
    return bpf_program__set_insns(program, return_zero, G_N_ELEMENTS(return_zero));
}

void verifiers_enlist(void)
{
    LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = hand_over);
    libbpf_register_prog_handler(HOOK_PREFIX, BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, &handler);
}

/* Returns 0 or an errno. */
static int put_in_place(const struct verifier *verifier, bool wanted)
{
    pthread_join(verifier->thread, NULL);
    int fd = verifier->fd;
    if (fd < 0)
        return -fd;
    int cause = wanted && dup3(fd, bpf_program__fd(verifier->program), O_CLOEXEC) < 0 ? errno : 0;
    close(fd);
    return cause;
}

bool verifiers_load(struct taskmeter_bpf *bpf)
{
    int cause = -taskmeter_bpf__load(bpf);
    while (verifier_count > 0) {
        struct verifier *verifier = &verifiers[--verifier_count];
        int own_cause = verifier->started ? put_in_place(verifier, !cause) : 0;
        cause = cause ?: own_cause;
        g_free(verifier->instructions);
        g_free(verifier->options);
        g_free(verifier->functions);
        g_free(verifier->lines);
    }
    errno = cause;
    return !cause;
}
