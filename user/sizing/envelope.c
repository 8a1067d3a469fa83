#include "sizing/envelope.h"

#include "field.h"

#include <math.h>

/* Inputs closer together than this show noise, not a slope. */
#define LEAST_SPREAD 1.25
/* The noise between like attempts that a few points may happen not to show. */
#define LEAST_NOISE 0.02
#define EXTRAPOLATION_MARGIN 1.25

static int compare_points(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    if (a->input_bytes != b->input_bytes)
        return a->input_bytes < b->input_bytes ? -1 : 1;
    return (a->mb < b->mb) - (a->mb > b->mb);
}

static double slope_between(const struct point *a, const struct point *b)
{
    return (b->mb - a->mb) / (double)(b->input_bytes - a->input_bytes);
}

/* Of the lines above all points, the upper hull's edge over the mean input wastes least. */
static double hull_slope(const struct point *points, size_t count, double mean_bytes)
{
    g_autofree const struct point **hull = g_new(const struct point *, count);
    size_t size = 0;
    for (const struct point *point = points; point < points + count; point++) {
        if (size > 0 && hull[size - 1]->input_bytes == point->input_bytes)
            continue;
        while (size > 1 && slope_between(hull[size - 2], hull[size - 1]) <=
                               slope_between(hull[size - 1], point))
            size--;
        hull[size++] = point;
    }
    for (size_t i = 1; i < size; i++)
        if (hull[i]->input_bytes > mean_bytes || i == size - 1)
            return fmax(0, slope_between(hull[i - 1], hull[i]));
    return 0;
}

struct trend {
    double mean_bytes;
    double slope, slope_doubt; /* by least squares, and two standard errors of that */
    double scatter_mb;
};

static struct trend trend_of(const struct point *points, size_t count)
{
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += (double)(points[i].input_bytes - points[0].input_bytes) / count;
        mean_y += points[i].mb / count;
    }
    for (size_t i = 0; i < count; i++) {
        double x = (double)(points[i].input_bytes - points[0].input_bytes) - mean_x;
        double y = points[i].mb - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    double slope = xx > 0 ? xy / xx : 0;
    double scatter = count > 2 ? sqrt(fmax(0, yy - slope * xy) / (count - 2)) : 0;
    double noise = fmax(scatter, LEAST_NOISE * mean_y);
    return (struct trend){.mean_bytes = points[0].input_bytes + mean_x,
                          .slope = slope,
                          .slope_doubt = xx > 0 ? 2 * noise / sqrt(xx) : INFINITY,
                          .scatter_mb = scatter};
}

static void fit_line(struct envelope *envelope, const struct point *points, size_t count,
                     double fixed_mb)
{
    struct trend trend = trend_of(points, count);
    int64_t least = points[0].input_bytes, most = points[count - 1].input_bytes;
    bool spread = most >= least * LEAST_SPREAD;
    double slope = spread ? hull_slope(points, count, trend.mean_bytes) : 0, least_mb = 0;
    for (size_t i = 0; i < count; i++)
        least_mb = fmax(least_mb, points[i].mb - slope * (double)(points[i].input_bytes - least));
    /* The fewer the points, the further the next one may fall above them. */
    least_mb += 2 * trend.scatter_mb / sqrt(count);

    double most_mb = least_mb + slope * (double)(most - least);
    /* Empty inputs give no proportion, so the rule's own stands in. */
    double proportional = most > 0 ? fmax(0, most_mb - fixed_mb) / most : 1.0 / (1 << 20);
    double possible = spread ? fmin(proportional, trend.slope + trend.slope_doubt) : proportional;
    envelope->least_bytes = least;
    envelope->most_bytes = most;
    envelope->least_mb = least_mb;
    envelope->mb_per_byte = slope;
    envelope->proven_mb_per_byte =
        spread ? fmax(0, trend.slope - trend.slope_doubt) * EXTRAPOLATION_MARGIN : 0;
    envelope->possible_mb_per_byte = fmax(slope, possible) * EXTRAPOLATION_MARGIN;
}

struct envelope envelope_fit(GArray *points, double fixed_mb, double reach)
{
    struct envelope envelope = {.least_bytes = UNKNOWN, .most_bytes = UNKNOWN};
    g_array_sort(points, compare_points);
    size_t first = 0;
    for (; first < points->len && g_array_index(points, struct point, first).input_bytes < 0;
         first++)
        envelope.floor_mb = fmax(envelope.floor_mb, g_array_index(points, struct point, first).mb);
    if (first < points->len)
        fit_line(&envelope, &g_array_index(points, struct point, first), points->len - first,
                 fixed_mb);
    envelope.reach_bytes = reach * MAX(1, envelope.most_bytes);
    return envelope;
}

double envelope_at(const struct envelope *envelope, int64_t input_bytes)
{
    if (!known(envelope->most_bytes))
        return envelope->floor_mb;
    int64_t bytes = known(input_bytes) ? input_bytes : envelope->most_bytes;
    int64_t within = CLAMP(bytes, envelope->least_bytes, envelope->most_bytes);
    double mb =
        envelope->least_mb + envelope->mb_per_byte * (double)(within - envelope->least_bytes);
    if (bytes > within)
        mb += fmax(envelope->proven_mb_per_byte * (double)(bytes - within),
                   envelope->possible_mb_per_byte * (fmin(bytes, envelope->reach_bytes) - within));
    return fmax(mb, envelope->floor_mb);
}
