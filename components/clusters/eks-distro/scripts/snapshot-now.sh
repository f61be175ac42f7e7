#!/usr/bin/env bash
# Runs the timer's job, which takes the node's lock itself and reports the snapshot's name.
doing "take a snapshot"
flock --unlock 5
bash /etc/proxmox-eksd/snapshot.sh "$NODE" snapshot >&3
