#!/usr/bin/env bash
# Prints those of the paths on which nothing is mounted, and changes nothing.
set -euo pipefail
: "${MOUNTS:?}"

for mount in "${MOUNTS[@]}"; do
  mountpoint --quiet "$mount" || echo "$mount"
done
