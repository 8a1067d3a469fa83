/* What a tree really used, and the bounds within which a record must agree with it. */
#pragma once

#include "suite.h"

#include <jansson.h>

enum sharing {
    UNSHARED,         /* no memory to speak of is inherited */
    ONE_SIDE_WRITES,  /* parent or children write to what they share */
    BOTH_SIDES_WRITE, /* counters cannot tell whether they wrote the same pages */
};

/* What is 0 was not measured, and is not compared. */
struct truth {
    int64_t cpu_ns;               /* a cgroup's cpu.stat, or wait4 */
    int64_t rss_bytes, pss_bytes; /* the highest sums over smaps_rollup */
    int64_t processes, threads;   /* as the workload counted them */
    enum sharing sharing;
    bool partial; /* the agent missed part of its life */
    bool lossy;   /* events were lost, which makes it partial too */
};

/* NULL if the record agrees; else every difference, in words. */
char *disagreement(json_t *record, struct truth truth);

/* Prints the figures, and fails the test unless they agree. */
void expect_agreement(json_t *record, struct truth truth);

/* The record lives until the test ends. */
json_t *record_parse(const char *line);

/* A flag is 0 or 1, and null is -1. */
int64_t record_number(json_t *record, const char *field);
const char *record_text(json_t *record, const char *field);
