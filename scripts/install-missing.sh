#!/usr/bin/env bash
# Installs the npm packages unless those of this lock file are there. Prints nothing to stdout.
set -euo pipefail
cd "$(dirname "$0")/.."

stamp=node_modules/.installed-package-lock.json
if ! cmp --silent package-lock.json "$stamp"; then
  # The Pulumi SDKs' install scripts download plugins, which the CLI does itself when it needs one.
  npm ci --ignore-scripts --no-audit --no-fund >&2
  cp package-lock.json "$stamp"
fi
