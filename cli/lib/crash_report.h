/* Saying where a plugin crashed. The Python package calls this in libsagitta-program.so. */
#ifndef CLI_LIB_CRASH_REPORT_H
#define CLI_LIB_CRASH_REPORT_H

#include <sagitta/sagitta.h>

/* Called once, with sg_describe_activity. From then on a crash, or a plugin's exit(), prints what
 * the plugins were doing. The signal then goes to the handler that it had before. */
__attribute__((visibility("default"))) void report_crashes(bool (*describe)(char *, size_t));

#endif
