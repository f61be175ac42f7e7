#!/usr/bin/env bash
# Usage: build-stand-ins.sh LAB_FOLDER [OTHER_SOURCE...]
# Bundles the stand-ins. Pulumi starts its plugins one after another, and from source each would take a second.
set -euo pipefail
lab=$1

"$lab/../node_modules/.bin/esbuild" "$lab/plugins/main.ts" --bundle --platform=node --outfile=stand-ins.cjs \
  '--external:*.node' --external:cpu-features --log-level=error
