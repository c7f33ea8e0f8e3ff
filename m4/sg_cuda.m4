# SG_CHECK_CUDA: chooses among nvcc, the tests' GPU emulator, and a build without GPU methods.
AC_DEFUN([SG_CHECK_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [build without GPU methods])],
            [], [with_cuda=check])
AC_ARG_WITH([cuda-archs],
            [AS_HELP_STRING([--with-cuda-archs=LIST], [compute capabilities (default: "75 80 90")])],
            [], [with_cuda_archs="75 80 90"])
AC_ARG_ENABLE([gpu-emulator],
              [AS_HELP_STRING([--enable-gpu-emulator], [for tests: run the kernels on the CPU])])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])

gpu=none
gpu_summary=none
AS_IF([test "$enable_gpu_emulator" = yes], [
    gpu=emulator
    gpu_summary="emulated on the CPU"
    GPU_CPPFLAGS='-DSG_WITH_GPU -I$(top_srcdir)/tests/emulator'
], [test "$with_cuda" != no], [
    AC_PATH_PROG([NVCC], [nvcc])
    AS_IF([test -n "$NVCC"], [
        gpu=cuda
        gpu_summary="CUDA, for compute capabilities $with_cuda_archs"
        # nvcc may be a link or a wrapper, so ask it where its toolkit is.
        cuda_home=`"$NVCC" --dryrun -c conftest.cu 2>&1 | sed -n 's/^#\$ TOP=//p'`
        cuda_home=`cd "${cuda_home:-/usr}" && pwd`
        GPU_CPPFLAGS=-DSG_WITH_GPU
        AS_IF([test "$cuda_home" != /usr],
              [GPU_CPPFLAGS="$GPU_CPPFLAGS -isystem $cuda_home/include"])
        # The static runtime lets a machine without a driver load the plugins. NVIDIA's installer
        # puts it in lib64, and conda in lib.
        GPU_LIBS="-L$cuda_home/lib64 -L$cuda_home/lib -lcudart_static -lstdc++ -lrt -lpthread"
        other_libs=$LIBS
        LIBS="$GPU_LIBS $LIBS"
        AC_CHECK_FUNC([cudaGetDeviceCount], [],
            [AC_MSG_ERROR([cannot link libcudart_static.a from $cuda_home; install it (conda: cuda-cudart-static), or use --without-cuda])])
        LIBS=$other_libs
        for arch in $with_cuda_archs; do
            CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=sm_$arch"
        done
        CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=compute_$arch"
        AS_IF([test "$enable_werror" = yes], [WARNING_NVCCFLAGS="-Werror=all-warnings"])
    ], [test "$with_cuda" = yes], [AC_MSG_ERROR([--with-cuda was given, but nvcc was not found])])
])
AM_CONDITIONAL([WITH_GPU_EMULATOR], [test "$gpu" = emulator])
AC_SUBST([GPU_KIND], [$gpu])
AC_SUBST([GPU_CPPFLAGS])
AC_SUBST([GPU_LIBS])
AC_SUBST([CUDA_ARCH_FLAGS])
AC_SUBST([WARNING_NVCCFLAGS])
])
