ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory

OWN_CPPFLAGS = -I$(top_srcdir) -I$(top_srcdir)/core/include -I$(top_builddir)/include \
	-DSG_WARN_IN_HEADERS
AM_CPPFLAGS = $(OWN_CPPFLAGS) $(GPU_CPPFLAGS) -D_GNU_SOURCE \
	$(patsubst -I%,-isystem %,$(GIO_CFLAGS) $(HDF5_CFLAGS) $(LIBCONFIG_CFLAGS) $(XXHASH_CFLAGS) \
		$(ICU_CFLAGS))
AM_CFLAGS = -std=c11 -fvisibility=hidden -fopenmp-simd $(FLOAT_CFLAGS) $(WARNING_CFLAGS) \
	-Wmissing-prototypes

CLEANFILES =
EXTRA_DIST = bootstrap CITATION.cff LICENSE packaging pyproject.toml .ci .clang-format .clang-tidy doc

chaindir = $(pkglibdir)/chains
dist_chain_DATA = $(wildcard $(srcdir)/chains/*.cfg)

schemadir = $(pkgincludedir)/schemas
schema_HEADERS = $(wildcard $(srcdir)/schemas/*.h)

# The primitives are installed; the physics is private.
kerneldir = $(pkgincludedir)/kernels
kernel_HEADERS = $(wildcard $(srcdir)/kernels/*.h $(srcdir)/kernels/*.cuh)
teamdir = $(kerneldir)/team
team_HEADERS = $(wildcard $(srcdir)/kernels/team/*.h $(srcdir)/kernels/team/*.cuh)

include rules.am
include core/core.am
include cli/cli.am
include plugins/plugins.am
include examples/examples.am
include doc/doc.am
include python/python.am
include tests/tests.am

# The library looks for plugins and chains beside itself, in the build tree too.
all-local:
	@$(MKDIR_P) core/.libs/sagitta
	@ln -sfn $(abs_builddir)/plugins core/.libs/sagitta/plugins
	@ln -sfn $(abs_srcdir)/chains core/.libs/sagitta/chains

# As Automake's rule, but it shows the ends of failed logs, and closes with a line of totals.
check-TESTS: $(check_SCRIPTS)
	@rm -f $(TEST_LOGS) $(TEST_LOGS:.log=.trs) $(TEST_SUITE_LOG); \
	$(MAKE) $(AM_MAKEFLAGS) $(TEST_SUITE_LOG); status=$$?; \
	bash $(srcdir)/tests/support/totals.sh $(TEST_LOGS); \
	exit $$status

# Libtool's .la file holds absolute paths, which would be wrong once the tree is moved.
install-exec-hook:
	@rm -f "$(DESTDIR)$(libdir)/libsagitta.la"

uninstall-local:
	@rm -f "$(DESTDIR)$(libdir)"/libsagitta.so*

distclean-local:
	rm -rf include/sagitta
