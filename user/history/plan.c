#include "history/plan.h"

#include "error.h"

#include <avro.h>

/* Hadoop 3.4's schema has 300 steps and is 9 deep. A schema that contains itself has no end. */
enum { MAX_STEPS = 10000, MAX_DEPTH = 32 };

/* A path is the names of the fields that lead to a step. */
static unsigned role_at(const char *path, enum step_kind kind)
{
    static const struct {
        const char *path;
        enum step_kind kind;
        enum step_role role;
    } roles[] = {
        {"/type", STEP_ENUM, ROLE_TYPE},
        {"/event/uberized", STEP_FIXED, ROLE_UBERIZED},
        {"/event/counters/groups", STEP_RECORD, ROLE_GROUP},
        {"/event/counters/groups/name", STEP_TEXT, ROLE_GROUP_NAME},
        {"/event/counters/groups/counts", STEP_RECORD, ROLE_COUNTER},
        {"/event/counters/groups/counts/name", STEP_TEXT, ROLE_COUNTER_NAME},
        {"/event/counters/groups/counts/value", STEP_NUMBER, ROLE_COUNTER_VALUE},
    };
    static const char *const texts[] = {EVENT_TEXT_NAMES};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (roles[i].kind == kind && g_str_equal(roles[i].path, path))
            return roles[i].role;
    for (unsigned i = 0; i < EVENT_TEXTS; i++)
        if (kind == STEP_TEXT && g_str_has_prefix(path, "/event/") &&
            g_str_equal(path + strlen("/event/"), texts[i]))
            return ROLE_TEXT + i;
    return ROLE_NONE;
}

static struct step step_for(avro_schema_t schema)
{
    switch (avro_typeof(schema)) {
    case AVRO_BOOLEAN:
        return (struct step){.kind = STEP_FIXED, .size = 1};
    case AVRO_FLOAT:
        return (struct step){.kind = STEP_FIXED, .size = 4};
    case AVRO_DOUBLE:
        return (struct step){.kind = STEP_FIXED, .size = 8};
    case AVRO_FIXED:
        return (struct step){.kind = STEP_FIXED, .size = avro_schema_fixed_size(schema)};
    case AVRO_INT32:
    case AVRO_INT64:
        return (struct step){.kind = STEP_NUMBER, .size = 1};
    case AVRO_STRING:
    case AVRO_BYTES:
        return (struct step){.kind = STEP_TEXT, .size = 1};
    case AVRO_ENUM:
        return (struct step){.kind = STEP_ENUM, .size = avro_schema_enum_number_of_symbols(schema)};
    case AVRO_RECORD:
        return (struct step){.kind = STEP_RECORD, .size = avro_schema_record_size(schema)};
    case AVRO_UNION:
        return (struct step){.kind = STEP_UNION, .size = avro_schema_union_size(schema)};
    case AVRO_ARRAY:
        return (struct step){.kind = STEP_ARRAY, .size = 1};
    case AVRO_MAP:
        return (struct step){.kind = STEP_MAP, .size = 1};
    default:
        return (struct step){.kind = STEP_FIXED, .size = 0};
    }
}

static avro_schema_t part_of(avro_schema_t schema, int index)
{
    return is_avro_record(schema)  ? avro_schema_record_field_get_by_index(schema, index)
           : is_avro_union(schema) ? avro_schema_union_branch(schema, index)
           : is_avro_array(schema) ? avro_schema_array_items(schema)
                                   : avro_schema_map_values(schema);
}

static bool compile(avro_schema_t schema, const char *path, int depth, int64_t *budget,
                    struct step *step)
{
    if (is_avro_link(schema))
        schema = avro_schema_link_target(schema);
    *step = step_for(schema);
    *budget -= step->kind == STEP_FIXED ? 1 : (int64_t)step->size;
    if (step->size == 0 || depth > MAX_DEPTH || *budget < 0)
        return false;
    step->role = role_at(path, step->kind);
    if (step->role == ROLE_TYPE) {
        step->symbols = g_new0(char *, step->size + 1);
        for (size_t i = 0; i < step->size; i++)
            step->symbols[i] = g_strndup(avro_schema_enum_get(schema, (int)i), 64);
    }
    if (step->kind < STEP_RECORD)
        return true;

    step->parts = g_new0(struct step, step->size);
    for (int i = 0; i < (int)step->size; i++) {
        avro_schema_t part = part_of(schema, i);
        if (step->kind == STEP_UNION && is_avro_null(part))
            continue;
        g_autofree char *field =
            step->kind == STEP_RECORD
                ? g_strdup_printf("%s/%.64s", path, avro_schema_record_field_name(schema, i))
                : NULL;
        if (!compile(part, field ?: path, depth + 1, budget, &step->parts[i]))
            return false;
    }
    return true;
}

struct step *plan_new(const char *text, size_t length, GError **error)
{
    avro_schema_t schema;
    if (avro_schema_from_json_length(text, length, &schema) != 0) {
        fail(error, "line 2 is not an Avro schema (%.200s)", avro_strerror());
        return NULL;
    }
    struct step *plan = g_new0(struct step, 1);
    int64_t budget = MAX_STEPS;
    if (!is_avro_record(schema) || avro_schema_record_field_get_index(schema, "type") < 0 ||
        avro_schema_record_field_get_index(schema, "event") < 0 ||
        !compile(schema, "", 0, &budget, plan)) {
        g_clear_pointer(&plan, plan_free);
        fail(error, "the schema on line 2 is not that of job history events");
    }
    avro_schema_decref(schema);
    return plan;
}

static void clear_step(struct step *step)
{
    for (size_t i = 0; step->parts && i < step->size; i++)
        clear_step(&step->parts[i]);
    g_free(step->parts);
    g_strfreev(step->symbols);
}

void plan_free(struct step *plan)
{
    clear_step(plan);
    g_free(plan);
}
