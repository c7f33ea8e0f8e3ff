/* What the harness's other files need of TestEvents. */
#ifndef TESTS_SUPPORT_EVENTS_H
#define TESTS_SUPPORT_EVENTS_H

#include "harness.h"

/* The source plugin "test_events". Its user data is the TestEvents to give. */
extern const SgPlugin test_events_source;

/* Copies a job's conditions, and the types of its kept products. */
TestEvents *test_events_for_job(const SgReport *report);
void test_events_add_batch(TestEvents *events, const SgBatch *batch);

#endif
