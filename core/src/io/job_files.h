/* Finds all the files that a job reads and writes, and puts them under the rules of outputs.h. */
#ifndef CORE_IO_JOB_FILES_H
#define CORE_IO_JOB_FILES_H

#include "input.h"
#include "sinks.h"

/* Once the input is connected and the writer chosen. Writes nothing. `chain_files` holds paths. */
SgStatus job_files_claim(Outputs *outputs, const GPtrArray *chain_files, const Input *input,
                         const Sinks *sinks, const SgOptions *options, SgError *error);

#endif
