/* The registry of the metrics that a program creates. */
#ifndef GYRE_OBSERVE_REGISTRY_H
#define GYRE_OBSERVE_REGISTRY_H

#include "observe/metric.h"

/* Implements gyre_metric_create(). `worker` is a worker's index, or METRIC_SHARED. */
int metric_register(int worker, const struct gyre_metric_opts *opts, struct gyre_metric **metric);

/* Shows every registered metric to the reader. It takes a lock, so a worker must not call it. */
void metric_read_registered(struct metric_reader *reader);

/* Sets every registered metric to 0, for the next service of a test. */
void metric_zero_registered(void);

/* Returns whether the options follow the rules in gyre/metric.h. */
bool metric_opts_are_valid(const struct gyre_metric_opts *opts);
bool metric_label_value_is_valid(const char *value);

#endif
