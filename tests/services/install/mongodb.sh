# conda-forge builds MongoDB for x86_64 only. Elsewhere the tests run that build under qemu-user.
CONDA_OVERRIDE_GLIBC=2.36 micromamba create --yes --quiet --prefix "$PWD/env" --platform linux-64 -c conda-forge mongodb=8.3.7
