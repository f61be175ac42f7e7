#!/usr/bin/env bash
# Makes an image layer for each tool of a Go module, with that program in the root folder.
set -euo pipefail
library=$1 module=$2
# shellcheck source=go.sh
source "$library"

go_build "$module" tool ./
for program in *; do
  tar --create --zstd --remove-files --file "$program.tar.zst" "$program"
done
