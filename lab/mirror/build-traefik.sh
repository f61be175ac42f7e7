#!/usr/bin/env bash
# Makes the layer of the Traefik image.
set -euo pipefail

tar --create --zstd --file traefik.tar.zst --directory "$1/bin" traefik
