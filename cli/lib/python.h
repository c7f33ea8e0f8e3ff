/* Chains with modules in Python. They need an interpreter in this process, so the program hands
 * such a command to the Python package, which calls it back as libsagitta-program.so. */
#ifndef CLI_LIB_PYTHON_H
#define CLI_LIB_PYTHON_H

#include "cli/cli.h"

/* main() gives its arguments, and the package its loader. */
void python_set_up(char **command_line, SgPythonLoader *loader);
/* Call it once a chain is complete, before the command has any effect. If the chain needs Python,
 * the command starts again there. Returns the exit status. */
int python_join_chain(SgChain *chain, const char *name);
/* Replaces this process by the package's. Returns the exit status if that fails. `need` names what
 * needs Python. */
int python_hand_over(const char *need, char **arguments);

#endif
