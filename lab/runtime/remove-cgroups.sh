#!/usr/bin/env bash
# Removes every cgroup of the given name, with those under it. Fails while one still holds a process.
set -euo pipefail

bash "$(dirname "$0")/../guest/thaw.sh" "$1"
find /sys/fs/cgroup -type d -name "$1" -prune -print0 | while read -r -d '' cgroup; do
  find "$cgroup" -depth -type d -delete
done
