name: proxmox-eksd
description: A highly available EKS Distro cluster on Proxmox VE
runtime:
  name: nodejs
  # Pulumi's own ts-node would compile every file again in each run. `npm run lint` checks the types.
  options: { typescript: false, nodeargs: --require tsx/cjs }
main: index.ts
