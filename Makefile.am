ACLOCAL_AMFLAGS = -I m4

OWN_CPPFLAGS = -I$(top_srcdir) -I$(top_srcdir)/core/include -I$(top_builddir)/include
AM_CPPFLAGS = $(OWN_CPPFLAGS) $(GPU_CPPFLAGS) -D_GNU_SOURCE \
	$(patsubst -I%,-isystem %,$(GIO_CFLAGS) $(HDF5_CFLAGS) $(LIBCONFIG_CFLAGS))
AM_CFLAGS = -std=c11 -fvisibility=hidden -fopenmp-simd $(FLOAT_CFLAGS) $(WARNING_CFLAGS) \
	-Wmissing-prototypes

noinst_LTLIBRARIES =
EXTRA_DIST = bootstrap README.md doc

chaindir = $(pkglibdir)/chains
dist_chain_DATA = $(wildcard $(srcdir)/chains/*.cfg)

schemadir = $(pkgincludedir)/schemas
schema_HEADERS = $(wildcard $(srcdir)/schemas/*.h)

# The primitives are installed; the physics is private.
kerneldir = $(pkgincludedir)/kernels
kernel_HEADERS = $(wildcard $(srcdir)/kernels/*.h $(srcdir)/kernels/*.cuh)
EXTRA_DIST += kernels/physics

include rules.am
include core/core.am
include cli/cli.am
include plugins/plugins.am
include tests/tests.am

# The library looks for plugins and chains beside itself, in the build tree too.
all-local:
	@$(MKDIR_P) core/.libs/sagitta
	@ln -sfn $(abs_builddir)/plugins/.libs core/.libs/sagitta/plugins
	@ln -sfn $(abs_srcdir)/chains core/.libs/sagitta/chains

distclean-local:
	rm -rf include/sagitta
