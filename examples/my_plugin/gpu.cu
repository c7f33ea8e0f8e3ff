/* nvcc makes the GPU method of the same text. Remove this file to build for the CPU alone. */
#include "plugin.c" // NOLINT(bugprone-suspicious-include)
