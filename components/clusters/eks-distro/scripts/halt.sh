#!/usr/bin/env bash
# Stops a control plane for a restore. Its etcd data is kept as /var/lib/proxmox-eksd/former-etcd.
wipe
