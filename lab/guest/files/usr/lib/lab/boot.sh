#!/usr/bin/env bash
# A guest's first process. It makes a container look like a VM, and keeps the guest away from the host's kernel.
set -euo pipefail

# Shows VALUE under /proc/sys/KEY, where writing to it changes nothing.
fake_sysctl() {
  local key=$1 value=$2
  echo "$value" >"/run/lab/${key##*/}"
  mount --bind "/run/lab/${key##*/}" "/proc/sys/$key"
}

# Only the network's settings are the guest's own.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# The kubelet insists on these six.
mkdir /run/lab
fake_sysctl vm/overcommit_memory 1
fake_sysctl vm/panic_on_oom 0
fake_sysctl kernel/panic 10
fake_sysctl kernel/panic_on_oops 1
fake_sysctl kernel/keys/root_maxkeys 1000000
fake_sysctl kernel/keys/root_maxbytes 25000000
fake_sysctl kernel/random/boot_id "$(</proc/sys/kernel/random/uuid)"

# Shows the VM's own SMBIOS UUID in place of the host's, which may have none. The other device classes stay.
mkdir /run/lab/class
mount --bind /sys/class /run/lab/class
mount --types tmpfs --options mode=755 tmpfs /sys/class
for class in /run/lab/class/*; do
  [[ $class == */dmi ]] || mount --bind --mkdir "$class" "/sys/class/${class##*/}"
done
umount /run/lab/class
mkdir -p /sys/class/dmi/id
(umask 277 && echo "${SMBIOS_UUID:?}" >/sys/class/dmi/id/product_uuid)

ln -s null /dev/kmsg
mount --make-rshared /

# The hypervisor sends a line once the NIC and the disks are plugged in.
read -r -t 60
exec env --unset SMBIOS_UUID /sbin/init </dev/null
