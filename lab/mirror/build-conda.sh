#!/usr/bin/env bash
# Usage: build-conda.sh PACKAGE...
# Makes bin/, the programs of conda-forge packages.
set -euo pipefail

micromamba create --yes --quiet --no-deps --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
  --override-channels --channel conda-forge "$@"
mv environment/bin bin
rm -rf mamba environment
