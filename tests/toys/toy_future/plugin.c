/* A plugin from a later release, which this one must refuse. */
#include <sagitta/plugin.h>

enum { THIS_MINOR = SG_INTERFACE_MINOR };
#undef SG_INTERFACE_MINOR
#define SG_INTERFACE_MINOR (THIS_MINOR + 1)

SG_PLUGIN(int, .name = "toy_future");
