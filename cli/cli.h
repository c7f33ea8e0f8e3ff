/* The sagitta program: a thin layer over the library. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <sagitta/sagitta.h>

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_SKIPPED, EXIT_SIGNAL_BASE = 128 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgJob, sg_job_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgChain, sg_chain_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgCatalogue, sg_catalogue_close)

/* Each takes the arguments from its own name on, and returns the exit status. */
int command_run(char **arguments);
int command_submit(char **arguments);
int command_bench(char **arguments);
int command_check(char **arguments);
int command_graph(char **arguments);
int command_inspect(char **arguments);
int command_compare(char **arguments);
int command_merge(char **arguments);
int command_adapt(char **arguments);
int command_new_plugin(char **arguments);
int command_flags(char **arguments); /* --cflags, --nvccflags, --libs and --docdir */

/* The whole program, for the Python package to call. `command_line[0]` is the program's path. */
__attribute__((visibility("default"))) int run_in_python(char **command_line,
                                                         SgPythonLoader *loader);

/* A line on standard error. */
G_GNUC_PRINTF(1, 2) void say(const char *format, ...);
/* These say what went wrong, and return the exit status for it. */
G_GNUC_PRINTF(2, 3) int complain(int exit_status, const char *format, ...);
int complain_of(const SgError *error);

const char *device_name(SgDevice device);
/* On the clock of the job's report. GLib's counts whole microseconds, too coarse for a batch. */
double now_seconds(void);

#endif
