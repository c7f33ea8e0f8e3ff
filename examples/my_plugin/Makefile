# make          builds the plugin from plugin.c or plugin.cpp, and from gpu.cu if there is an nvcc
# make check    tests its values, and that it gives the same bits however it is run
# make clean

PLUGIN ?= my_plugin

# The program to build against: this one if it still exists, or else the one on the PATH.
usual_program = sagitta
SAGITTA ?= $(shell command -v $(usual_program) || echo sagitta)

CFLAGS ?= -O2 -g -Wall -Wextra -Wno-missing-field-initializers
CXXFLAGS ?= $(CFLAGS)
NVCC ?= $(shell command -v nvcc)
NVCCFLAGS ?= -O3 -lineinfo
# Compute capabilities. For a newer GPU, the driver compiles the last one's code at load time.
CUDA_ARCHS ?= 75 80 90

sagitta = '$(subst ','\'',$(SAGITTA))'
ask = $(or $(shell $(sagitta) $1),$(error say where Sagitta is: make SAGITTA=PREFIX/bin/sagitta))
main = $(firstword $(wildcard plugin.cpp) plugin.c)
compiler.c = $(CC) -std=gnu11 $(CFLAGS)
compiler.cpp = $(CXX) -std=gnu++17 $(CXXFLAGS)
compile = $(compiler$(suffix $1)) $(call ask,--cflags) -fPIC -fvisibility=hidden $1
archs = $(foreach arch,$(CUDA_ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(lastword $(CUDA_ARCHS)),-gencode=arch=compute_$(arch),code=compute_$(arch))
sources = $(sort $(main) $(wildcard gpu.cu *.h *.hpp *.cuh))
# Outputs record it, so that `merge` and --resume can tell versions apart, but not builds.
checksum = -DSG_SOURCE_CHECKSUM=\"$(shell cat $(sources) | sha256sum | cut -c-16)\"

ifeq ($(and $(NVCC),$(wildcard gpu.cu)),)
$(PLUGIN).so: $(sources)
	$(call compile,$(main)) $(checksum) -shared -o $@ $(LDFLAGS) $(LDLIBS) -lm
	@echo "Built $@ for the CPU alone; a GPU method needs gpu.cu and nvcc."
else
# nvcc links CUDA's runtime statically, so the plugin also loads on a machine without a driver.
$(PLUGIN).so: plugin.o gpu.o
	$(NVCC) $(NVCCFLAGS) $(archs) -shared -o $@ $^ $(LDLIBS)

plugin.o: $(sources)
	$(call compile,$(main)) $(checksum) -DSG_WITH_GPU -c

# nvcc misreads a comma, quote or dollar in -I, so that first flag goes through the environment.
gpu.o: $(sources)
	set -- $(call ask,--nvccflags); export CPATH="$${1#-I}$${CPATH:+:$$CPATH}"; shift; \
	$(NVCC) $(NVCCFLAGS) $(archs) "$$@" -Xcompiler=-fPIC,-fvisibility=hidden -c gpu.cu
endif

test: test.c
	$(call compile,$<) -o $@ $(call ask,--libs) $(LDFLAGS) -lm

check: export SAGITTA_PLUGIN_PATH := .:$(SAGITTA_PLUGIN_PATH)
check: $(PLUGIN).so $(basename $(wildcard test.c))
	$(if $(wildcard test.c),./test)
	$(sagitta) check --deep example.cfg --set particles.pileup=5

clean:
	rm -f $(PLUGIN).so plugin.o gpu.o test

.PHONY: check clean
