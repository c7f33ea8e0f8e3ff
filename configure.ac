AC_INIT([sagitta], [1.1.0])

# Autoconf deletes core dumps with `rm -f core ...`, which fails beside our folder core/.
rm() {
    if test "$1 $2" = "-f core" && test -d core; then
        shift 2
        set -- -f "$@"
    fi
    command rm "$@"
}

AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign no-dependencies subdir-objects tar-ustar -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AC_PROG_AWK
AC_PROG_LN_S
LT_INIT([disable-static dlopen])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([sqrtf], [m])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.68])
PKG_CHECK_MODULES([GIO], [gio-2.0])
PKG_CHECK_MODULES([ICU], [icu-uc])
PKG_CHECK_MODULES([LIBCONFIG], [libconfig])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([HDF5], [hdf5 >= 1.10.7])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# The same bits on every device: no fused multiply-add, and no silent double. The other two flags
# change no value, and let loops with comparisons and square roots vectorise.
AC_SUBST([FLOAT_CFLAGS],
         ["-ffp-contract=off -fno-math-errno -fno-trapping-math -Werror=double-promotion"])
AC_SUBST([FLOAT_NVCCFLAGS], ["-fmad=false"])

AS_CASE([$host_cpu], [x86_64], [
    AVX2_CFLAGS="-mavx2 -mbmi -mbmi2 -mpopcnt -mno-fma"
    AVX512_CFLAGS="$AVX2_CFLAGS -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512"
])
AC_SUBST([AVX2_CFLAGS])
AC_SUBST([AVX512_CFLAGS])

SG_CHECK_CUDA

# For the pkg-config file and the program, which hold no absolute path.
from_libdir() (
    test "$prefix" = NONE && prefix=$ac_default_prefix
    test "$exec_prefix" = NONE && exec_prefix=$prefix
    eval "exec_prefix=\"$exec_prefix\""
    eval "datarootdir=\"$datarootdir\""
    eval "realpath -sm --relative-to=\"$libdir\" \"$[]1\""
)
AC_SUBST([INCLUDEDIR_FROM_LIBDIR], [$(from_libdir "$includedir")])
AC_SUBST([DOCDIR_FROM_LIBDIR], [$(from_libdir "$docdir")])

# The build tree mirrors an installation, so headers, plugins and chains are found the same way.
AC_CONFIG_COMMANDS([layout], [
    $MKDIR_P include/sagitta
    ln -sfn "$ac_abs_top_srcdir/schemas" include/sagitta/schemas
    ln -sfn "$ac_abs_top_srcdir/kernels" include/sagitta/kernels
])
AC_CONFIG_FILES([Makefile cli/configuration.c core/sagitta.pc])
AC_OUTPUT
AC_MSG_NOTICE([GPU methods: $gpu_summary])
