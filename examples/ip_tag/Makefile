PLUGIN = ip_tag
include ../my_plugin/Makefile
