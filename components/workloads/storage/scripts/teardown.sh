#!/bin/sh
# Deletes a volume.
set -eu

rm -rf "${VOL_DIR:?}"
