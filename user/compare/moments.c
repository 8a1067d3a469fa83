#include "compare/moments.h"

#include <math.h>

/* Welford's update, which keeps its precision when the spread is small beside the mean. */
void moments_add(struct moments *moments, double value)
{
    double step = value - moments->mean;
    moments->mean += step / (double)++moments->count;
    moments->squares += step * (value - moments->mean);
}

double moments_deviation(const struct moments *moments)
{
    return moments->count < 2 ? NAN : sqrt(moments->squares / (double)(moments->count - 1));
}

/* The chance that Student's t lies within sqrt(freedom) * tan(angle) of 0. With that substitution
 * the density is a power of the cosine, over a finite range, which the midpoint rule suits. */
static double central_chance(double angle, double freedom)
{
    enum { STEPS = 1000 };
    double area = 0;
    for (int i = 0; i < STEPS; i++)
        area += pow(cos((i + 0.5) * angle / STEPS), freedom - 1) * angle / STEPS;
    return 2 * area * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(M_PI);
}

static double critical_t(double freedom)
{
    /* It runs from 12.71, with one degree of freedom, down to 1.96. */
    double low = 1.9, high = 12.8;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(central_chance(atan(middle / sqrt(freedom)), freedom) < 0.95 ? &low : &high) = middle;
    }
    return high;
}

double difference_margin(const struct moments *a, const struct moments *b)
{
    double from_a = pow(moments_deviation(a), 2) / (double)a->count;
    double from_b = pow(moments_deviation(b), 2) / (double)b->count;
    double variance = from_a + from_b;
    if (!(variance > 0))
        return variance;
    double freedom = pow(variance, 2) / (pow(from_a, 2) / (double)(a->count - 1) +
                                         pow(from_b, 2) / (double)(b->count - 1));
    return critical_t(freedom) * sqrt(variance);
}
