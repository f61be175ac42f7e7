#!/usr/bin/env bash
# Usage: plug-disk.sh GUEST_PID FILE BYTES NAME...
# Gives a guest a disk, or grows one that it has, and does udev's job of naming it in /dev/disk/by-id.
set -euo pipefail
guest_dev=/proc/$1/root/dev file=$2 bytes=$3
shift 3

truncate --size ">$bytes" "$file"
device=$(losetup --find --nooverlap --show "$file")
losetup --set-capacity "$device"

cp --archive --update "$device" "$guest_dev/"
mkdir -p "$guest_dev/disk/by-id"
for name; do
  ln -sfn "../../${device##*/}" "$guest_dev/disk/by-id/$name"
done
