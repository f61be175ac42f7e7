#!/usr/bin/env bash
# Builds the library into dist/, with each component's shell scripts beside its code.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf dist
node_modules/.bin/tsc --project tsconfig.build.json
for folder in components/*/scripts; do cp -R "$folder" "dist/$folder"; done
