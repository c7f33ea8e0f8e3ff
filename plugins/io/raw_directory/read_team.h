/* Threads that read a long range of a file together, since one alone cannot feed a GPU. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_READ_TEAM_H
#define PLUGINS_IO_RAW_DIRECTORY_READ_TEAM_H

#include <stdint.h>

typedef struct ReadTeam ReadTeam;

/* The threads start when a range first needs them. The descriptor must outlast the team. */
ReadTeam *read_team_new(int descriptor, int32_t n_helpers);
void read_team_free(ReadTeam *team);
/* Reads the leading part of a range, and returns its length: 0 if the range is short. The caller
 * reads the rest itself, and so meets any error. */
uint64_t read_team_read(ReadTeam *team, void *bytes, uint64_t offset, uint64_t size);

#endif
