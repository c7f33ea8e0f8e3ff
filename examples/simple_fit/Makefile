# Set PKG_CONFIG_PATH to the lib/pkgconfig of Sagitta's installation. The GPU method is built if
# there is an nvcc; `make NVCC=` leaves it out.
CFLAGS ?= -O2 -Wall
NVCC ?= $(shell command -v nvcc)
NVCCFLAGS ?= -O3 -arch=sm_75

ifneq ($(NVCC),)
# nvcc links CUDA's runtime statically, so the plugin also loads on a machine without a driver.
simple_fit.so: plugin.o gpu.o
	$(NVCC) $(NVCCFLAGS) -shared -o $@ $^
WITH_GPU = -DSG_WITH_GPU
else
simple_fit.so: plugin.o
	$(CC) $(CFLAGS) -shared -o $@ $^ -lm
endif

plugin.o: plugin.c simple_fit.h helix.h
	$(CC) $(CFLAGS) $(WITH_GPU) $(shell pkg-config --cflags sagitta) -fPIC -c $<

gpu.o: gpu.cu simple_fit.h helix.h
	$(NVCC) $(NVCCFLAGS) $(shell pkg-config --variable=nvccflags sagitta) -Xcompiler -fPIC -c $<
