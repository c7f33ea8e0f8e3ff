/* Stopping a job when the program gets a signal. */
#ifndef CLI_RUN_SIGNALS_H
#define CLI_RUN_SIGNALS_H

#include "cli/cli.h"

/* If the calling thread still waits for the library a second after a signal, another thread calls
 * the latest give_up(data) in its place, and ends the program with the status that it returns. */
void signals_catch(int (*give_up)(void *data), void *data);
/* These enclose each such wait. */
void signals_begin_wait(void);
void signals_end_wait(void);
/* Sets the job that a signal cancels, even one that came earlier. It may be NULL. */
void signals_cancel(SgJob *job);
/* Says which signal came, and returns the exit status for it. */
int complain_of_signal(void);

#endif
