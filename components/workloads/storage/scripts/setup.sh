#!/bin/sh
# Makes a volume. A pod of any user may write to it; the closed parent keeps the node's own users out.
set -eu
: "${VOL_DIR:?}"

chmod 700 "${VOL_DIR%/*}"
mkdir -p "$VOL_DIR"
chmod 777 "$VOL_DIR"
