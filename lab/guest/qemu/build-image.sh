#!/usr/bin/env bash
# Makes disk.raw, a disk like the cloud image's with root as partition 1, and the vmlinuz and initrd.img that boot it.
set -euo pipefail
vm_root=$1 cloud_image=$2

cp --archive --reflink=auto "$vm_root/root" root
bash "$cloud_image/apply.sh" root
# With it, dpkg would not sync what it installs.
sed -i /force-unsafe-io/d root/etc/dpkg/dpkg.cfg.d/*
# An emulator takes minutes to compile the hundred profiles of programs that no node runs, such as browsers.
find root/etc/apparmor.d -maxdepth 1 -type f ! -name runc ! -name busybox ! -name "un*" -delete
echo 'LABEL=root / ext4 rw,discard,errors=remount-ro 0 1' >root/etc/fstab
cp root/boot/vmlinuz-* vmlinuz
cp root/boot/initrd.img-* initrd.img

# The host needs no tools for partitions and file systems, as the guest has them.
guest_tool() {
  local libraries=root/usr/lib/x86_64-linux-gnu
  MKE2FS_CONFIG=root/etc/mke2fs.conf "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "root/usr/sbin/$1" "${@:2}"
}

truncate --size 2G disk.raw
printf 'label: gpt\nstart=1MiB, size=2046MiB\n' | guest_tool sfdisk --quiet disk.raw
guest_tool mke2fs -q -t ext4 -L root -E offset=$((2 ** 20)) -d root disk.raw 2046M
rm -rf root
