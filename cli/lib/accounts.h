/* Telling the user what the accounts of products say; doc/formats.md has their format. */
#ifndef CLI_LIB_ACCOUNTS_H
#define CLI_LIB_ACCOUNTS_H

#include "cli/cli.h"

/* Prints how a product came about, after a comma, or nothing if the accounts do not tell. */
void print_account(const char *text, const char *label);
/* Says if a setting replaces a condition of the input, or is ignored for a reused product. */
void say_overruled(const SgReport *report);

#endif
