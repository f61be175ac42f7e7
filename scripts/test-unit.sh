#!/usr/bin/env bash
# Runs the unit tests. The arguments are jest's.
set -euo pipefail
cd "$(dirname "$0")/.."

# The tests dial only their own servers, and reading extra CAs triples the time that each Node process takes to start.
unset NODE_EXTRA_CA_CERTS

# The workers are short-lived and fill every core, so a roomy heap serves them better than V8's background threads do.
v8=(--min-semi-space-size=128 --max-semi-space-size=128 --initial-old-space-size=1024 --single-threaded-gc --no-opt)
# --selectProjects comes last, because jest reads every word after it as the name of a project.
exec node "${v8[@]}" node_modules/jest/bin/jest.js "$@" --selectProjects=unit
