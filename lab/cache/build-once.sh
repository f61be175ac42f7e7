#!/usr/bin/env bash
# Usage: build-once.sh TARGET SCRIPT [ARG...]
# Runs SCRIPT in an empty folder, which becomes TARGET if it succeeds. A second caller waits for the first.
set -euo pipefail
target=$1
shift

exec 9>"$target.lock"
flock --timeout 3600 9 || { echo "Waited an hour for another build of $target" >&2 && exit 1; }
[[ -d $target ]] && exit

umask 022
rm -rf --one-file-system "$target.partial"
mkdir "$target.partial"
(cd "$target.partial" && bash "$@")
mv "$target.partial" "$target"
