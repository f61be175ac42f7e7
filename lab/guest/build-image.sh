#!/usr/bin/env bash
# Makes root/, the file system that every VM boots: Debian, fitted to a container and with no identity yet.
set -euo pipefail
debian=$1 files=$2

cp --archive --reflink=auto "$debian/root" root
rm -rf root/etc/apt/sources.list root/etc/apt/sources.list.d/*
cp --recursive --no-preserve=mode "$files/." root

# These would act on the host's kernel, or want hardware.
chroot root systemctl mask console-getty.service getty.target systemd-modules-load.service systemd-pstore.service \
  systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-udevd.service systemd-timesyncd.service \
  sys-kernel-{config,debug,tracing}.mount {apt-daily,apt-daily-upgrade,e2scrub_all,fstrim}.timer e2scrub_reap.service
for program in swapon swapoff modprobe hwclock; do
  ln -sf /usr/bin/true "root/usr/sbin/$program"
done
chroot root systemctl enable systemd-networkd.service lab-fstab.service

rm -f root/etc/ssh/ssh_host_* root/var/lib/dbus/machine-id
: >root/etc/machine-id
echo localhost >root/etc/hostname
ln -sf ../run/systemd/resolve/stub-resolv.conf root/etc/resolv.conf
touch root/etc/fstab
