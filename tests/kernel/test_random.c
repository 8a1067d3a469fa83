/* Random trees. One thread acts at a time, in the order of the board's steps, so a tree's memory is
 * the same in each run. Its spinning overlaps with the others' steps. */
#include "job.h"

enum { MAX_PROCESSES = 12, MAX_THREADS = 24, MAX_REGIONS = 6, STEPS = 30, ROOT_UNITS = 64 };

struct process {
    int slot, regions;
};

struct thread {
    struct process *process;
    GString *script; /* "@n" stands for the script of thread n */
    int execs;       /* each leaves a brace open */
    bool alive;
};

struct plan {
    GRand *random;
    struct process processes[MAX_PROCESSES];
    struct thread threads[MAX_THREADS];
    int process_count, thread_count;
    int dying; /* the slot whose end the next step must wait for, or -1 */
};

#define SAY(thread, ...) g_string_append_printf((thread)->script, " " __VA_ARGS__)

static int pick(struct plan *plan, int low, int high)
{
    return g_rand_int_range(plan->random, low, high + 1);
}

static struct process *add_process(struct plan *plan, int regions)
{
    struct process *process = &plan->processes[plan->process_count];
    *process = (struct process){plan->process_count++, regions};
    return process;
}

static struct thread *add_thread(struct plan *plan, struct process *process)
{
    struct thread *thread = &plan->threads[plan->thread_count++];
    *thread = (struct thread){process, g_string_new(NULL), 0, true};
    return thread;
}

/* A live thread, of any process but `other_than`; NULL if there is none. */
static struct thread *pick_thread(struct plan *plan, const struct process *other_than)
{
    int first = pick(plan, 0, plan->thread_count - 1);
    for (int i = 0; i < plan->thread_count; i++) {
        struct thread *thread = &plan->threads[(first + i) % plan->thread_count];
        if (thread->alive && thread->process != other_than)
            return thread;
    }
    return NULL;
}

static int count_threads(struct plan *plan, const struct process *process)
{
    int count = 0;
    for (int i = 0; i < plan->thread_count; i++)
        count += plan->threads[i].alive && plan->threads[i].process == process;
    return count;
}

/* They sleep until something else ends them. */
static void doom_threads(struct plan *plan, struct process *process, struct thread *spared)
{
    for (struct thread *each = plan->threads; each < plan->threads + plan->thread_count; each++)
        if (each->alive && each->process == process && each != spared) {
            SAY(each, "until 999");
            each->alive = false;
        }
}

enum action { FORK, THREAD, EXEC, ALLOCATE, SPIKE, FREE, WRITE, VFORK, LEAVE, KILL };

static const enum action actions[] = {FORK,  FORK, FORK,  THREAD, THREAD, EXEC,  ALLOCATE, ALLOCATE,
                                      SPIKE, FREE, WRITE, VFORK,  LEAVE,  LEAVE, KILL};

/* Returns false if the action has passed the turn on itself. */
static bool act(struct plan *plan, struct thread *thread, enum action action)
{
    struct process *process = thread->process;
    struct thread *stranger = pick_thread(plan, process);
    bool has_room = plan->thread_count < MAX_THREADS && plan->process_count < MAX_PROCESSES;
    if ((action == FORK || action == THREAD) && has_room) {
        SAY(thread, "%s { @%d }", action == FORK ? "fork" : "thread", plan->thread_count);
        if (action == FORK)
            process = add_process(plan, process->regions);
        SAY(add_thread(plan, process), "slot %d peak step", process->slot);
        return false;
    }
    if (action == EXEC) {
        doom_threads(plan, process, thread);
        SAY(thread, "exec {");
        thread->execs++;
        process->regions = 0;
    } else if (action == ALLOCATE && process->regions < MAX_REGIONS) {
        SAY(thread, "alloc %d", pick(plan, 1, 16));
        process->regions++;
    } else if (action == SPIKE) {
        SAY(thread, "alloc %d peak free", pick(plan, 1, 24));
    } else if (action == FREE && process->regions) {
        SAY(thread, "free");
        process->regions--;
    } else if (action == WRITE && process->regions) {
        SAY(thread, "write %d", pick(plan, -30, 30));
    } else if (action == VFORK) {
        SAY(thread, "vfork 0");
    } else if (action == LEAVE && count_threads(plan, process) > 1) {
        SAY(thread, "step exit-thread 0");
        thread->alive = false;
        return false;
    } else if (action == LEAVE && stranger) {
        SAY(thread, "step exit %d", pick(plan, 0, 3));
        thread->alive = false;
        plan->dying = process->slot;
        return false;
    } else if (action == KILL && stranger) {
        SAY(thread, "kill %d", stranger->process->slot);
        doom_threads(plan, stranger->process, NULL);
    }
    return true;
}

static char *random_script(int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct plan plan = {.random = random, .dying = -1};
    SAY(add_thread(&plan, add_process(&plan, 1)), "alloc %d peak", ROOT_UNITS);
    for (int step = 0; step < STEPS; step++) {
        struct thread *thread = pick_thread(&plan, NULL);
        SAY(thread, "until %d", step);
        if (plan.dying >= 0)
            SAY(thread, "gone %d", plan.dying);
        plan.dying = -1;
        if (act(&plan, thread, actions[pick(&plan, 0, G_N_ELEMENTS(actions) - 1)]))
            SAY(thread, "peak step spin %d", pick(&plan, 0, 1));
    }
    /* A thread comes after the one that starts it, so going backwards fills in every "@n". */
    for (int i = plan.thread_count - 1; i >= 0; i--) {
        struct thread *thread = &plan.threads[i];
        SAY(thread, "until %d exit 0", STEPS);
        while (thread->execs--)
            SAY(thread, "}");
        for (int later = i + 1; later < plan.thread_count; later++)
            g_string_replace(thread->script, text("@%d ", later),
                             text("%s ", plan.threads[later].script->str), 1);
    }
    char *script = text("%s", plan.threads[0].script->str);
    for (int i = 0; i < plan.thread_count; i++)
        g_string_free(plan.threads[i].script, true);
    return script;
}

TEST(random_trees)
{
    int count = settings.trees ?: sized(200, 6), wrong = 0;
    struct agent *agent = common_agent();
    struct job *jobs[count];
    for (int i = 0; i < count; i++) {
        struct job *job = jobs[i] = job_new(random_script(settings.first_seed + i));
        job->id = text("seed-%d", settings.first_seed + i);
        job->truth.sharing = BOTH_SIDES_WRITE;
        job_rehearse(job);
        job_start_under_agent(job, agent, (struct launch){0});
        job_finish(job);
    }

    json_t *records = agent_records(agent, "seed-", count);
    assert_int_equal(json_array_size(records), count);
    double worst = 0, sum = 0;
    for (int i = 0; i < count; i++) {
        json_t *record = json_array_get(records, i);
        int seed = number_after(record_text(record, "id"), "seed-");
        struct job *job = jobs[seed - settings.first_seed];
        job_finish(job);
        double ratio = (double)record_number(record, "peak_memory_bytes") / job->truth.pss_bytes;
        worst = MAX(worst, ratio);
        sum += ratio;
        const char *faults = disagreement(record, job->truth);
        if (faults) {
            print_error("--seed %d --trees 1:%s\n", seed, faults);
            g_printerr("    %s\n", job->command);
            wrong++;
        }
    }
    print_message("    peak_memory_bytes / summed PSS: mean %.3f, worst %.3f\n", sum / count,
                  worst);
    expect(sum / count <= 1.1, "on the whole, inherited pages count more than once");
    expect(!wrong, "%d of %d trees disagree with the truth", wrong, count);
}
