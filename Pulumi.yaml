name: proxmox-eksd
description: A highly available EKS Distro cluster on Proxmox VE
runtime:
  name: nodejs
  options: { typescript: false }
main: start.js
