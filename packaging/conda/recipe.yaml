# rattler-build build --recipe packaging/conda --channel conda-forge [--variant cuda=yes]
context:
  with_cuda: ${{ cuda | default("no") == "yes" }}

package:
  name: sagitta-reco
  version: 1.1.0

source:
  path: ../..

build:
  string: ${{ "cuda" if with_cuda else "cpu" }}_py${{ python | default("3") | replace(".", "") }}_h${{ hash }}
  script:
    env:
      SAGITTA_OPTIONS: ${{ env.get("SAGITTA_OPTIONS", default="") }}
    content:
      - autoreconf --install
      - mkdir build-recipe && cd build-recipe
      # Conda's HDF5 has no file for pkg-config, and its CFLAGS ask for less optimisation.
      - >-
        ../configure --prefix="$PREFIX" --with${{ "" if with_cuda else "out" }}-cuda
        CFLAGS="$CFLAGS -O3" HDF5_CFLAGS="-I$PREFIX/include" HDF5_LIBS=-lhdf5 $SAGITTA_OPTIONS
      - make -j "$CPU_COUNT" && make install
      - rm -r "$PREFIX/lib/sagitta/python"
      - python -m pip install --no-deps --no-build-isolation ../python

requirements:
  build:
    - gcc_linux-64
    - gxx_linux-64
    - sysroot_linux-64 2.28.* # the oldest glibc to run on, which the package then declares
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
    - if: with_cuda
      then: [cuda-nvcc, cuda-cudart-static]
  host:
    - glib
    - hdf5
    - icu
    - libconfig
    - xxhash
    - expat # GLib's files for pkg-config name these two
    - zlib
    - python >=3.11
    - hatchling
    - pip
    # These lag behind new versions of Python, HDF5 and ICU, so the build takes ones that suit them.
    - awkward
    - h5py
    - hist
    - pyarrow
  run:
    - ${{ pin_compatible("libconfig", upper_bound="x.x") }}
    - python
    - awkward >=2.6
    - h5py >=3.8
    - hist >=2.7
    - matplotlib-base >=3.8
    - mplhep >=0.3.50
    - numpy >=1.24
    - pyarrow >=14
    - scipy >=1.10
    - uproot >=5.3

tests:
  - script:
      - sagitta run demo --events 3 --output demo.h5
      - sagitta export demo.h5 --output demo.root
      - python -c "import sagitta; sagitta.Job('demo', events=3).finish()"

about:
  summary: Reconstructs particle collisions with chains of plugins, on CPUs and GPUs
  license: Apache-2.0
  license_file: LICENSE
