/* A workload in a cgroup of its own, which yields the truth about it. */
#pragma once

#include "agent.h"
#include "truth.h"
#include "workload/board.h"

struct job {
    char *id;
    char *command; /* the workload's whole command line */
    struct board *board;
    int board_file;
    struct truth truth;

    pid_t pid;           /* the test's child: the workload, or the `run` around it */
    struct agent *agent; /* what measures it, unless `run` does */
    char *record_file;
    struct ending ending;
};

int64_t unit_bytes(void);

/* workload/script.h has the language. All of the job is killed when the test ends. */
struct job *job_new(const char *script);

/* Gives the job a memory cgroup, with no limit if `bytes` is 0. */
void job_limit_memory(struct job *job, int64_t bytes);

/* Runs the script unmeasured, and takes the truth about memory at each `peak`. */
void job_rehearse(struct job *job);

/* Each takes the rest of the launch from `how`. */
void job_start_under_run(struct job *job, const char *options, struct launch how);
void job_start_under_agent(struct job *job, struct agent *agent, struct launch how);

/* Under `run --wait-tree` or the common agent, as the settings say. */
void job_start(struct job *job);

/* Waits until the script is at a `meet`, and returns false if it has ended instead. */
bool job_meet(struct job *job);
void job_resume(struct job *job);

/* Lets the script pass every `meet`, waits for its last process, and completes the truth. */
void job_finish(struct job *job);

/* Finishes the job, and returns its one record. */
json_t *job_record(struct job *job);

/* A script that must be measured within the bounds. */
struct scenario {
    const char *name, *script;
    int rss, pss; /* its peaks by design, in units: the rehearsal must confirm them */
    enum sharing sharing;
};

json_t *expect_scenario(const struct scenario *scenario);
void add_scenarios(const struct scenario *scenarios, size_t count);

#define SCENARIOS(...)                                               \
    __attribute__((constructor)) static void add_own_scenarios(void) \
    {                                                                \
        static const struct scenario scenarios[] = {__VA_ARGS__};    \
        add_scenarios(scenarios, G_N_ELEMENTS(scenarios));           \
    }
