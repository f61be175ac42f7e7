#!/usr/bin/env bash
# Makes the layer of the image that stands in for Rancher's agent.
set -euo pipefail
library=$1 module=$2
# shellcheck source=../toolchain/go.sh
source "$library"

go_build "$module" . agent
tar --create --zstd --remove-files --file agent.tar.zst agent
