#!/usr/bin/env bash
# Detaches the loop devices of the disks of one guest's folder, or of the folder of all guests.
set -euo pipefail
shopt -s nullglob

for disk in "$1"/scsi*.raw "$1"/*/scsi*.raw; do
  losetup --noheadings --output NAME --associated "$disk" | xargs --no-run-if-empty losetup --detach
done
