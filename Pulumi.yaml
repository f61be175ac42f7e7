name: proxmox-eksd
description: A highly available EKS Distro cluster on Proxmox VE
runtime: nodejs
main: index.ts
