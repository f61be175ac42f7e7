#!/usr/bin/env bash
# Usage: thaw.sh CGROUP
# runc freezes a container for a moment as it starts it. With cgroup v1, that container can't die if runc is killed then.
set -euo pipefail

find /sys/fs/cgroup -ignore_readdir_race -path "*/$1/*" -name freezer.state -exec sh -c 'echo THAWED >"$1"' thaw {} \;
