#!/usr/bin/env bash
# Builds the package into dist/, with the shell scripts and templates beside the code that reads them.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf dist
node_modules/.bin/tsc --project tsconfig.build.json
for folder in components/*/scripts automation/templates; do cp -R "$folder" "dist/$folder"; done
chmod +x dist/automation/cli/main.js
