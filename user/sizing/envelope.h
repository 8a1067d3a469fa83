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
    double mb_per_byte, mb_per_byte_beyond;
    double floor_mb;
};

/* The line on or above every point with the least room under it. Beyond the points it rises as
 * fast as they leave possible; if they show no slope, all but `fixed_mb` is taken to grow in
 * proportion to the input. Sorts the array of struct point. */
struct envelope envelope_fit(GArray *points, double fixed_mb);

/* An UNKNOWN input stands for the largest measured. */
double envelope_at(const struct envelope *envelope, int64_t input_bytes);
