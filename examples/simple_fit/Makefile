PLUGIN = simple_fit
include ../my_plugin/Makefile
