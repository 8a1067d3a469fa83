#include "report/spool.h"

#include "output/output.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_BETWEEN_TRIMS = 1000, TIE_BREAKERS = 3 };

struct spool {
    sqlite3 *db;
    sqlite3_stmt *insert;
    GArray *fields; /* the order's comes first */
    struct order order;
    char *order_by;
    int64_t rows;
    double cutoff; /* a row that ranks below this cannot be among those kept */
    GError *error;
};

static char *order_clause(const struct spool *spool)
{
    GString *clause = g_string_new(spool->order.descending ? "1 DESC" : "1 NULLS LAST");
    for (unsigned i = 2; i <= MIN(spool->fields->len, 1 + TIE_BREAKERS); i++)
        g_string_append_printf(clause, ", %u", i);
    return g_string_free(clause, FALSE);
}

struct spool *spool_new(const struct field *fields, size_t count, const struct order *order,
                        GError **error)
{
    g_autoptr(Spool) spool = g_new0(struct spool, 1);
    spool->order = *order;
    spool->cutoff = -INFINITY;
    spool->fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    g_array_append_vals(spool->fields, order->field, 1);
    g_array_append_vals(spool->fields, fields, count);
    spool->order_by = order_clause(spool);

    g_autoptr(GString) columns = g_string_new("c0");
    for (size_t i = 1; i <= count; i++)
        g_string_append_printf(columns, ", c%zu", i);
    g_autofree char *values = sql_list("?", FIELDS_OF(spool->fields));
    spool->db = sql_open_scratch(error);
    if (!spool->db || !sql_run(spool->db, error, "CREATE TABLE spool (%s)", columns->str))
        return NULL;
    spool->insert = sql_prepare(spool->db, error, "INSERT INTO spool VALUES (%s)", values);
    return spool->insert ? g_steal_pointer(&spool) : NULL;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    sqlite3_finalize(spool->insert);
    sqlite3_close(spool->db);
    g_array_unref(spool->fields);
    g_free(spool->order_by);
    g_clear_error(&spool->error);
    g_free(spool);
}

/* Higher comes first. Text has no rank, so it is never cut off early. */
static double rank_of(const struct spool *spool, const void *row)
{
    const struct field *field = spool->order.field;
    if (field_is_text(field) || !output_is_known(field, row))
        return -INFINITY;
    double value = field->type == FIELD_REAL ? FIELD_VALUE(double, field, row)
                                             : (double)FIELD_VALUE(int64_t, field, row);
    return spool->order.descending ? value : -value;
}

static void trim(struct spool *spool)
{
    spool->rows = spool->order.limit;
    if (!sql_run(spool->db, &spool->error,
                 "DELETE FROM spool WHERE rowid NOT IN (SELECT kept FROM"
                 " (SELECT *, rowid AS kept FROM spool ORDER BY %s LIMIT %" PRId64 "))",
                 spool->order_by, spool->order.limit) ||
        field_is_text(spool->order.field))
        return;
    g_autoptr(sqlite3_stmt) lowest = sql_prepare(
        spool->db, &spool->error, "SELECT min(%sc0) FROM spool HAVING count(c0) = count(*)",
        spool->order.descending ? "" : "-");
    if (lowest && sqlite3_step(lowest) == SQLITE_ROW)
        spool->cutoff = sqlite3_column_double(lowest, 0);
}

void spool_add(const void *row, void *context)
{
    struct spool *spool = context;
    if (spool->error || rank_of(spool, row) < spool->cutoff)
        return;
    sql_bind_row(spool->insert, FIELDS_OF(spool->fields), row);
    int64_t limit = spool->order.limit;
    if (sql_step(spool->insert, &spool->error) && limit &&
        ++spool->rows - limit > MAX(limit, ROWS_BETWEEN_TRIMS))
        trim(spool);
}

bool spool_visit(struct spool *spool, void *row, row_visitor *visit, void *context, GError **error)
{
    if (spool->error) {
        g_propagate_error(error, g_steal_pointer(&spool->error));
        return false;
    }
    g_autoptr(sqlite3_stmt) query =
        sql_prepare(spool->db, error, "SELECT * FROM spool ORDER BY %s LIMIT %" PRId64,
                    spool->order_by, spool->order.limit ?: -1);
    return query && sql_visit(query, FIELDS_OF(spool->fields), row, visit, context, error);
}
