#!/usr/bin/env bash
# Takes the cluster off a machine that outlives it.
doing "stop the cluster's services"
for unit in proxmox-eksd-snapshot.timer proxmox-eksd-renew-certificates.timer pod-routes.service; do
  [[ ! -e /etc/systemd/system/$unit ]] || systemctl disable --now "$unit"
done
remove_approver
wipe
# Cilium leaves its file behind, where it would win over the pod network of the machine's next cluster.
rm -rf /etc/proxmox-eksd /etc/cni/net.d/{05-cilium,10-routed}.conflist "$STAGED" "$STATE"/{active,former-etcd,restored}
