/* Continuing the output of an earlier job. */
#ifndef CORE_RESUME_RESUME_H
#define CORE_RESUME_RESUME_H

#include "checkpoint.h"

/* For --resume: fails unless a job with this input and these sinks can be resumed. */
SgStatus resume_check(const Input *input, const Sinks *sinks, const SgOptions *options,
                      SgError *error);
/* Takes over what earlier jobs left in the outputs, or refuses it, and brings the input to the
 * job's first event. */
SgStatus resume_find_start(Checkpoint *checkpoint, const SgOptions *options, SgError *error);

#endif
