#!/usr/bin/env bash
# Takes the cluster off a machine that outlives it.
[[ -e $STATE/snap ]] || exit 0
doing "stop the cluster's services"
timer=proxmox-eksd-renew-certificates.timer
[[ ! -e /etc/systemd/system/$timer ]] || systemctl disable --now keepalived "$timer"
remove_snap
rm -rf /etc/microk8s.yaml /etc/proxmox-eksd "$STATE"/{ca,cluster-ca.crt,former-args,invitations,joined,revision,snap,snapd}
