/* `run` as a command: exit statuses, signals, options, and what it says when it cannot work. */
#include "job.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { NOBODY = 65534 };

static json_t *expect_status(const char *command, int status, char **output)
{
    char *file = scratch_path("record.json");
    struct launch how = {.arguments =
                             words(TASKMETER " run --format json -o %s %s", file, command)};
    int actual = run_to_end(how, output);
    expect(actual == status, "run %s: status %d, not %d: %s", command, actual, status, *output);
    return *read_file(file) ? record_parse(read_file(file)) : NULL;
}

TEST(run_passes_on_the_exit_status)
{
    char *output;
    json_t *record = expect_status("-- " WORKLOAD " exit 42", 42, &output);
    assert_string_equal(output, "");
    assert_string_equal(record_text(record, "id"), "workload");
    assert_string_equal(record_text(record, "kind"), "command");
    assert_int_equal(record_number(record, "exit_code"), 42);
    assert_int_equal(record_number(record, "signal"), -1);
    /* What `run` itself held before the exec is not the command's. */
    assert_in_range(record_number(record, "peak_rss_bytes"), 1, 2 * MIB);

    record = expect_status("-- " WORKLOAD " raise 15", 128 + SIGTERM, &output);
    assert_int_equal(record_number(record, "exit_code"), -1);
    assert_int_equal(record_number(record, "signal"), SIGTERM);
}

TEST(run_fails_as_env_does)
{
    char *output, *plain = scratch_path("not-executable");
    write_file(plain, "");
    assert_null(expect_status("-- no-such-command", 127, &output));
    assert_non_null(strstr(output, "no-such-command"));
    assert_null(expect_status(text("-- %s", plain), 126, &output));
    assert_non_null(strstr(output, plain));
    assert_null(expect_status("--no-such-option -- true", 125, &output));
    assert_null(expect_status("--", 125, &output));

    /* A command must not run if its record could not be kept. */
    char *trace = scratch_path("ran");
    expect_status(text("-o %s/below -- touch %s", plain, trace), 125, &output);
    assert_false(g_file_test(trace, G_FILE_TEST_EXISTS));
}

TEST(run_leaves_the_command_as_it_would_be)
{
    const char *show = "/bin/sh -c 'grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ls /proc/self/fd; "
                       "ulimit -a; umask; env | sort'";
    char *bare, *measured;
    assert_int_equal(run_to_end((struct launch){.arguments = words("%s", show)}, &bare), 0);
    expect_status(text("-- %s", show), 0, &measured);
    expect(!strcmp(measured, bare), "the command's signals, files, limits or environment differ");
}

/* The kernel then refuses it threads, though not a child. */
static void leave_the_pid_namespace(void)
{
    if (unshare(CLONE_NEWPID))
        _exit(98);
}

TEST(run_needs_no_threads)
{
    struct job *job = job_new("alloc 30 peak spin 20");
    job_rehearse(job);
    job_start_under_run(job, "", (struct launch){.prepare = leave_the_pid_namespace});
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
}

static void lead_a_group(void)
{
    setpgid(0, 0);
}

static void expect_record_after_signal(int signal, bool to_group)
{
    struct job *job = job_new("spin 20 meet");
    job_start_under_run(job, "", (struct launch){.prepare = lead_a_group});
    assert_true(job_meet(job));
    kill(to_group ? -job->pid : job->pid, signal);
    WAIT_FOR(has_ended(job->pid), "run to end");
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "signal"), signal);
    /* Dying of the signal gives a shell the same status, and lets Ctrl-C stop its loop. */
    int status = job->ending.status;
    assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128, signal);
}

TEST(run_reports_after_ctrl_c)
{
    expect_record_after_signal(SIGINT, true);
}

TEST(run_passes_signals_on)
{
    expect_record_after_signal(SIGTERM, false);
    expect_record_after_signal(SIGHUP, false);
}

TEST(run_returns_before_descendants_end)
{
    struct job *job = job_new("fork { setsid alloc 40 spin 50 step meet step } until 1 exit 3");
    job_start_under_run(job, "", (struct launch){0});
    WAIT_FOR(has_ended(job->pid), "run to end");
    assert_true(job_meet(job));
    json_t *record = job_record(job);
    assert_int_equal(job->board->step, 2);
    assert_int_equal(WEXITSTATUS(job->ending.status), 3);
    assert_int_equal(record_number(record, "exit_code"), 3);
    assert_int_equal(record_number(record, "partial"), true);
    assert_in_range(record_number(record, "cpu_ns"), 50 * MILLISECOND, job->truth.cpu_ns);
    assert_true(record_number(record, "peak_rss_bytes") >= 40 * unit_bytes());
}

TEST(run_waits_for_the_tree_if_asked)
{
    struct job *job = job_new("fork { setsid gone 0 meet spin 50 } exit 3");
    job_start_under_run(job, "--wait-tree", (struct launch){0});
    assert_true(job_meet(job));
    assert_false(has_ended(job->pid));
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(WEXITSTATUS(job->ending.status), 3);
}

TEST(run_as_another_user)
{
    char *output;
    json_t *record = expect_status("--user nobody -- cat /proc/self/status", 0, &output);
    assert_int_equal(record_number(record, "uid"), NOBODY);
    assert_non_null(strstr(output, "Uid:\t65534\t65534\t65534\t65534\n"));
    assert_non_null(strstr(output, "Gid:\t65534\t65534\t65534\t65534\n"));
    assert_non_null(strstr(output, "CapPrm:\t0000000000000000\n"));
    assert_false(g_regex_match_simple("^Groups:.*\\b0\\b", output, G_REGEX_MULTILINE, 0));

    assert_null(expect_status("--user no-such-user -- true", 125, &output));
    assert_non_null(strstr(output, "no-such-user"));
}

static void drop_privileges(void)
{
    if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
        _exit(98);
}

static void hide_btf(void)
{
    if (unshare(CLONE_NEWNS) || mount("tmpfs", "/sys/kernel/btf", "tmpfs", 0, NULL))
        _exit(98);
}

static void expect_short_refusals(void (*prepare)(void), const char *cause)
{
    char *folder = scratch_path("open"), *output;
    assert_false(mkdir(folder, 0) || chmod(folder, 0777));
    const char *commands[] = {text("run -- touch %s/ran", folder),
                              text("agent --listen 127.0.0.1:0 --store %s/records.db", folder),
                              "check"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        struct launch how = {.arguments = words(TASKMETER " %s", commands[i]), .prepare = prepare};
        int status = run_to_end(how, &output);
        expect(i == 0 ? status == 125 : status > 0 && status < 98, "%s: %d", commands[i], status);
        expect(strstr(output, cause) && !strstr(output, "libbpf"), "unclear: %s", output);
        g_auto(GStrv) lines = g_strsplit(g_strchomp(output), "\n", 0);
        expect(i == 2 || g_strv_length(lines) <= 2, "more than two lines: %s", output);
    }
    assert_false(g_file_test(text("%s/ran", folder), G_FILE_TEST_EXISTS));
}

TEST(refusal_without_privileges)
{
    expect_short_refusals(drop_privileges, "sudo");
}

TEST(refusal_without_btf)
{
    expect_short_refusals(hide_btf, "BTF");
}

TEST(check_accepts_this_kernel)
{
    char *output;
    int status = run_to_end((struct launch){.arguments = words(TASKMETER " check")}, &output);
    expect(status == 0, "%s", output);
}
