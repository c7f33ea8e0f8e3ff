/* The products that a menu needs: their labels before the modules are chosen, and the products
 * themselves afterwards. `keep` is always the result of menu_read_keep(). */
#ifndef CORE_GRAPH_MENU_CONNECT_H
#define CORE_GRAPH_MENU_CONNECT_H

#include "graph.h"

/* The labels that the job's own output keeps, each with its place. `labels` are those of --keep, or
 * NULL. */
Setting *menu_read_keep(const Graph *graph, const char *const *labels, SgError *error);
/* Adds the kept labels to `wanted`, apart from the menu's own decisions. */
void menu_add_wanted(const Menu *menu, Setting *wanted, const Setting *keep);
/* The labels that outputs keep, that paths test, and that are summed. */
Setting *menu_list_wanted(const Graph *graph, const Setting *keep);
/* Before the modules that run are wired: tells them which outputs need no columns. */
void menu_mark_only_counted(const Menu *menu, const GPtrArray *modules, const Setting *keep);
/* Once they are wired: gives the steps and streams their products, and calls menu_plan(). */
SgStatus menu_connect(Graph *graph, const Setting *keep, SgError *error);

#endif
