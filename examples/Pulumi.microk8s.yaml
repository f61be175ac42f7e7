# MicroK8s in place of EKS Distro. Copy this file beside Pulumi.yaml.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01, pve-02, pve-03]
    datastore: local-lvm
    imageDatastore: eksd-images
    resourcePool: eksd
  proxmox-eksd:network: { subnet: 192.168.30.0/24, gateway: 192.168.30.1, bridge: vmbr0, dns: [192.168.30.1] }
  proxmox-eksd:template: { image: ubuntu-24.04, vmId: 9700 }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 3, cores: 2, memory: 4GiB, disk: 40GiB, firstAddress: 192.168.30.221, firstVmId: 771 }
    worker: { count: 2, cores: 4, memory: 8GiB, disk: 40GiB, firstAddress: 192.168.30.231, firstVmId: 781 }
  proxmox-eksd:cluster:
    name: micro
    distribution: microk8s
    channel: 1.36/stable
    vip: 192.168.30.220
    addons: [metrics-server]
