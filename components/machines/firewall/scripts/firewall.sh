#!/usr/bin/env bash
# Installs and loads the rules.
: "${IPV4:?}" "${IPV6:?}" "${LOADER:?}"
FOLDER=/etc/proxmox-eksd-firewall
UNIT=proxmox-eksd-firewall.service

if ! command -v iptables >/dev/null; then
  trust_mirror_ca
  mirror_apt_sources
  doing "install iptables"
  apt_install iptables
fi

doing "load the firewall's rules"
blame "$UNIT"
write_file "$FOLDER/iptables.rules" 644 "$IPV4"
write_file "$FOLDER/ip6tables.rules" 644 "$IPV6"
write_file "$FOLDER/load.sh" 755 "$LOADER"
write_file "/etc/systemd/system/$UNIT" 644 "[Unit]
Description=Firewall of proxmox-eksd
DefaultDependencies=no
After=local-fs.target
Wants=network-pre.target
Before=network-pre.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$FOLDER/load.sh on
ExecReload=$FOLDER/load.sh on
ExecStop=$FOLDER/load.sh off
[Install]
WantedBy=multi-user.target
"
systemctl enable "$UNIT"
systemctl reload-or-restart "$UNIT"
