#!/usr/bin/env bash
# Usage: build-moto.sh VERSION
# Makes environment/, a Python with moto and boto3. It is moved afterwards, so start only bin/python.
set -euo pipefail

micromamba create --yes --quiet --no-pyc --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
  --override-channels --channel conda-forge python=3.12 "moto=$1"
rm -rf mamba
