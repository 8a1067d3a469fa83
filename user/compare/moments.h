/* The mean and spread of some values, and whether two means differ by more than noise. Pure. */
#pragma once

#include <stdint.h>

/* Starts zeroed. */
struct moments {
    int64_t count;
    double mean, squares; /* the sum of squared distances from the mean */
};

void moments_add(struct moments *moments, double value);

/* NAN with fewer than two values. */
double moments_deviation(const struct moments *moments);

/* Half the width of Welch's 95% interval for the difference of the means. NAN unless each sample
 * has two values or more. */
double difference_margin(const struct moments *a, const struct moments *b);
