/* --shard auto: a process finds its rank among those that a launcher started. */
#ifndef CLI_RANK_H
#define CLI_RANK_H

#include "cli/lib/options.h"

/* Sets the shard, and the GPU and threads unless the user did, and gives the output, report and
 * trace names of their own. Returns an exit status. */
int choose_auto_shard(Options *options);

#endif
