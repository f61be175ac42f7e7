#!/usr/bin/env bash
# Makes the layer of the CoreDNS image.
set -euo pipefail
library=$1 module=$2
# shellcheck source=go.sh
source "$library"

go_build "$module" . coredns
tar --create --zstd --remove-files --file coredns.tar.zst coredns
