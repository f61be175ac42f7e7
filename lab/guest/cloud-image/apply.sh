#!/usr/bin/env bash
# Usage: apply.sh ROOT
# Sets a Debian up as its cloud image is: cloud-init chooses apt's server, and the machine has no identity yet.
set -euo pipefail
root=$1

rm -rf "$root/etc/apt/sources.list" "$root"/etc/apt/sources.list.d/*
cp --recursive --no-preserve=mode "$(dirname "$0")/files/." "$root"
chroot "$root" systemctl enable systemd-networkd.service

rm -f "$root"/etc/ssh/ssh_host_* "$root/var/lib/dbus/machine-id"
: >"$root/etc/machine-id"
echo localhost >"$root/etc/hostname"
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
touch "$root/etc/fstab"
