#!/usr/bin/env bash
# Removes every cgroup of the given name, with those under it. Fails while one still holds a process.
set -euo pipefail

find /sys/fs/cgroup -type d -name "$1" -prune -print0 | while read -r -d '' cgroup; do
  # With cgroup v1, a container that was frozen when the lab was killed can't die until it is thawed.
  find "$cgroup" -name freezer.state -exec sh -c 'echo THAWED >"$1"' thaw {} \;
  find "$cgroup" -depth -type d -delete
done
