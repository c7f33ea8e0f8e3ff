/* Reference text, made from the plugins' own tables. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "cli.h"

void describe_plugin(const SgPlugin *plugin);
void describe_columns(const SgSchema *schema);
/* "source", "sink", "cpu" or "cpu, gpu". */
const char *plugin_kind(const SgPlugin *plugin);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

#endif
