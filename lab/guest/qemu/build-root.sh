#!/usr/bin/env bash
# Makes root/: the lab's Debian, with the kernel and the other packages of the cloud image that a container can't use.
set -euo pipefail
debian=$1

packages=(
  linux-image-cloud-amd64 initramfs-tools cloud-initramfs-growroot cloud-guest-utils fdisk
  netplan.io apparmor unattended-upgrades systemd-timesyncd udev kmod
)

cp --archive --reflink=auto "$debian/root" root
rm -f root/etc/resolv.conf
cp /etc/resolv.conf /etc/hosts root/etc/
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin root/usr/sbin/policy-rc.d

# shellcheck disable=SC2016 # the inner shell expands $@
DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --root=root --mount-proc=/proc \
  sh -ec 'apt-get update && apt-get install --yes --no-install-recommends "$@" && apt-get clean' install "${packages[@]}"

rm -rf root/usr/sbin/policy-rc.d root/var/lib/apt/lists/*
echo '127.0.0.1 localhost' >root/etc/hosts
