/* Modules that are written in Python. The program's loader makes a plugin for each of them. */
#ifndef CORE_GRAPH_PYTHON_MODULE_H
#define CORE_GRAPH_PYTHON_MODULE_H

#include "module.h"

const Plugin *python_module_load(const Setting *settings, SgCatalogue *catalogue, SgError *error);
/* Adds to the module's resolved settings those that went to its constructor. */
void python_module_resolve(Module *module);
/* The value of `python` without its folder, which must not count when jobs are compared. */
const char *python_module_name(const Setting *python);

/* The file that has the module's class, to be freed; NULL if it is not such a module. */
char *python_module_file(const Module *module);

#endif
