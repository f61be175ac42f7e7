#!/usr/bin/env bash
# Makes root/, the file system that every container boots: the cloud image, less what a container can't do.
set -euo pipefail
debian=$1 cloud_image=$2 files=$3

cp --archive --reflink=auto "$debian/root" root
bash "$cloud_image/apply.sh" root
cp --recursive --no-preserve=mode "$files/." root

# These would act on the host's kernel, or want hardware.
chroot root systemctl mask console-getty.service getty.target systemd-modules-load.service systemd-pstore.service \
  systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-udevd.service systemd-timesyncd.service \
  sys-kernel-{config,debug,tracing}.mount {apt-daily,apt-daily-upgrade,e2scrub_all,fstrim}.timer e2scrub_reap.service
for program in swapon swapoff modprobe hwclock; do
  ln -sf /usr/bin/true "root/usr/sbin/$program"
done
# It would flush the whole host's disk, and a container's power cut loses no write anyway.
ln -sf true root/usr/bin/sync
