/* An upper envelope of memory against input: a fixed cost and a cost per byte. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct point {
    int64_t input_bytes; /* if UNKNOWN, the point holds for every input */
    double mb;
};

/* All zero, it gives 0 for every input. */
struct envelope {
    int64_t least_bytes, most_bytes; /* the measured inputs; UNKNOWN if none is known */
    double least_mb;                 /* at least_bytes, and below it */
    double mb_per_byte;
    /* Beyond most_bytes: the slope that the points prove, and the one that they leave possible. */
    double proven_mb_per_byte, possible_mb_per_byte;
    double reach_bytes; /* where the possible slope ends */
    double floor_mb;
};

/* The line on or above every point with the least room under it. Beyond the points it rises as
 * fast as they leave possible, up to `reach` times their largest input. If they show no slope, all
 * but `fixed_mb` is taken to grow in proportion to the input. Sorts the array of struct point. */
struct envelope envelope_fit(GArray *points, double fixed_mb, double reach);

/* An UNKNOWN input stands for the largest measured. */
double envelope_at(const struct envelope *envelope, int64_t input_bytes);
