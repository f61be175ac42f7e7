#!/usr/bin/env bash
UNIT=proxmox-eksd-firewall.service

doing "remove the firewall"
[[ ! -e /etc/systemd/system/$UNIT ]] || systemctl disable --now "$UNIT"
rm -rf "/etc/systemd/system/$UNIT" /etc/proxmox-eksd-firewall
