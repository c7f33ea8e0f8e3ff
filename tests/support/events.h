/* What the harness's other files need of TestEvents. */
#ifndef TESTS_SUPPORT_EVENTS_H
#define TESTS_SUPPORT_EVENTS_H

#include "harness.h"

/* The source plugin "test_events". Its user data is the TestEvents to give. */
extern const SgPlugin test_events_source;

/* For a test that takes the batches itself. `input` is as in test_run_with(). */
SgJob *test_open_job(const char *text, const TestEvents *input, const SgOptions *options,
                     SgError *error);

/* Copies a job's conditions, and the types of its kept products. */
TestEvents *test_events_for_job(const SgReport *report);
void test_events_add_batch(TestEvents *events, const SgBatch *batch);

#endif
