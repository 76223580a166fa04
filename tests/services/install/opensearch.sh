# The server is Java, and runs on Debian's: conda-forge has a JDK for x86_64 only. This build has no k-NN plug-in.
CONDA_OVERRIDE_GLIBC=2.36 micromamba create --yes --quiet --prefix "$PWD/env" --platform linux-64 --no-deps \
    -c conda-forge opensearch=2.19.1
