#include "identity/identity.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CONTAINER "container_e17_1410901177871_0001_01_000005"
#define MAP "attempt_1410901177871_0001_m_000003_0"
#define REDUCE "attempt_1410901177871_0001_r_1234567_1000"
#define JOB "job_1410901177871_0001"
#define CHILD "-Xmx1g org.apache.hadoop.mapred.YarnChild 10.0.0.1 4000 "
#define SPARK "org.apache.spark."

static void fill(struct record *record, const char *script, const char *variable, const char *words)
{
    g_auto(GStrv) arguments = g_strsplit(words, " ", -1);
    struct launch launch = {.arguments = arguments,
                            .variable = (char *)variable,
                            .script = (char *)script,
                            .command = "bash"};
    identity_fill(&launch, record);
}

static void assert_text(const char *actual, const char *expected)
{
    assert_string_equal(actual ?: "(null)", expected ?: "(null)");
}

static void names_each_framework(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *words, *kind, *attempt, *job;
    } cases[] = {
        {CHILD MAP " 5", "map", MAP, JOB},
        {CHILD REDUCE " 5", "reduce", REDUCE, JOB},
        {"org.apache.hadoop.mapreduce.v2.app.MRAppMaster", "app-master", NULL, JOB},
        {SPARK "executor.YarnCoarseGrainedExecutorBackend --cores 1", .kind = "spark-executor"},
        {"file:/a.jar --user-class-path file:/b.jar", .kind = "spark-executor"},
        {SPARK "deploy.yarn.ApplicationMaster --arg " CHILD MAP, .kind = "spark-driver"},
        {"--arg x --properties-file p --dist-cache-conf q", .kind = "spark-driver"},
        {SPARK "deploy.yarn.ExecutorLauncher --dist-cache-conf q", .kind = "app-master"},
        {"org.apache.tez.runtime.task.TezChild h 1 " CONTAINER " a 1", .kind = "tez-container"},
        {"org.apache.tez.dag.app.DAGAppMaster --session", .kind = "app-master"},
        {"", .kind = "container"},
        {"-Dlog=" MAP " com.example.Main", .kind = "container"},
        {"org.apache.hadoop.mapred.YarnChild 10.0.0.1", .kind = "container"},
        {CHILD "attempt_1410901177871_0002_m_000003_0 5", .kind = "container"},
        {CHILD "attempt_1410901177871_00010_m_000003_0 5", .kind = "container"},
        {CHILD "attempt_1410901177871_0001_x_000003_0 5", .kind = "container"},
        {CHILD MAP "\n 5", .kind = "container"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) record = record_new();
        fill(record, "/d/" CONTAINER "/launch_container.sh", NULL, "");
        fill(record, "/d/" CONTAINER "/launch_container.sh", NULL, cases[i].words);
        assert_text(record->kind, cases[i].kind);
        assert_text(record->attempt_id, cases[i].attempt);
        assert_text(record->job_id, cases[i].job);
        assert_text(record->id, cases[i].attempt ?: CONTAINER);
        assert_text(record->application_id, "application_1410901177871_0001");
    }
}

static void reads_container_ids_strictly(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *id;
        bool valid;
    } cases[] = {
        {"container_1_0001_01_000001", true},
        {"container_e1234_1410901177871_123456_100_1099511627775", true},
        {"container_", false},
        {"container_1_001_01_000001", false},
        {"container_e_1_0001_01_000001", false},
        {"container_1_0001_01_000001\n", false},
        {"container_1_0001_01_000001/../x", false},
        {"container_1_0001_01_00000000000001", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) record = record_new();
        g_autofree char *variable = g_strconcat("CONTAINER_ID=", cases[i].id, NULL);
        fill(record, NULL, variable, "");
        assert_text(record->id, cases[i].id);
        assert_text(record->container_id, cases[i].valid ? cases[i].id : NULL);
        assert_text(record->kind, cases[i].valid ? "container" : "command");
    }
}

static void names_other_trees(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {NULL, NULL, "bash"},
        {"./launch_container.sh", NULL, "bash"},
        {NULL, "RUN=", "bash"},
        {NULL, "RUN=a=b", "a=b"},
        {NULL, "RUN=" CONTAINER, CONTAINER},
        {NULL, "RUN=\xff", "\xef\xbf\xbd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) record = record_new();
        fill(record, cases[i][0], cases[i][1], CHILD MAP " 5");
        assert_text(record->id, cases[i][2]);
        assert_text(record->kind, "command");
        assert_null(record->container_id);
    }
}

static void keeps_the_scripts_id_and_the_first_attempt(G_GNUC_UNUSED void **state)
{
    g_autoptr(Record) record = record_new();
    const char *script = "/d/" CONTAINER "/launch_container.sh";
    fill(record, script, "CONTAINER_ID=container_1_0001_01_000001", CHILD MAP " 5");
    fill(record, script, NULL, CHILD REDUCE " 5");
    assert_text(record->container_id, CONTAINER);
    assert_text(record->id, MAP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_each_framework),
        cmocka_unit_test(reads_container_ids_strictly),
        cmocka_unit_test(names_other_trees),
        cmocka_unit_test(keeps_the_scripts_id_and_the_first_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
