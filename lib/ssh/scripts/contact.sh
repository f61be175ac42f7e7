#!/usr/bin/env bash
# Waits for the first boot to end, and reports the host key that later steps pin.
: "${MEMO?}"

if command -v cloud-init >/dev/null; then
  doing "wait for cloud-init"
  # Status 2 is "done, with warnings", which Proxmox's deprecated `user:` key always causes.
  timeout 600 cloud-init status --wait --long || (($? == 2))
  # Any edit of a VM's cloud-init settings makes its next boot a new instance, which would get new host keys.
  write_file /etc/cloud/cloud.cfg.d/90-keep-host-keys.cfg 644 $'ssh_deletekeys: false\n'
fi

doing "read the ed25519 host key"
read -r type key _ </etc/ssh/ssh_host_ed25519_key.pub
report "$type $key"
report "memo:$MEMO"
