/* Reference text, made from the plugins' own tables. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "cli/cli.h"

/* By name: every schema that a plugin reads or makes. */
GTree *find_schemas(SgCatalogue *catalogue);
/* A chain's plan for the CPU, without input. */
SgJob *open_chain_plan(const char *name, SgError *error);
bool plan_has_module(const SgReport *plan, const char *label);

/* Prints doc/reference.md, and returns an exit status. */
int print_reference(SgCatalogue *catalogue, GTree *schemas);
void describe_plugin(const SgPlugin *plugin);
void describe_columns(const SgSchema *schema);
/* "source", "sink", "cpu" or "cpu, gpu". */
const char *plugin_kind(const SgPlugin *plugin);

/* Phrases, to be freed. */
char *param_values(const SgParam *param);
char *param_default(const SgParam *param); /* NULL if it is required */
char *port_details(const SgPort *port);    /* what follows the name of its schema */
char *column_meaning(const SgColumn *column);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

static inline const char *port_help(const SgPort *port)
{
    return or_empty(port->help ? port->help : port->schema->description);
}

#endif
