#!/usr/bin/env bash
# Installs the service that approves the kubelets' serving certificates.
: "${APPROVER_SCRIPT:?}"

doing "start the approver"
blame proxmox-eksd-approver
write_file /etc/proxmox-eksd/approver.sh 600 "$APPROVER_SCRIPT"
write_file /etc/systemd/system/proxmox-eksd-approver.service 644 "[Unit]
Description=Approver of the kubelets' serving certificates
[Service]
Environment=HOME=/root
ExecStart=/bin/bash /etc/proxmox-eksd/approver.sh
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
"
systemctl enable proxmox-eksd-approver.service
systemctl restart proxmox-eksd-approver.service
