# The smallest useful cluster: one control plane and one worker on one host.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01]
    datastore: local-lvm
    imageDatastore: eksd-images
    resourcePool: eksd
  proxmox-eksd:network: { subnet: 192.168.30.0/24, gateway: 192.168.30.1, bridge: vmbr0, dns: [192.168.30.1] }
  proxmox-eksd:template: { image: ubuntu-24.04, vmId: 9100 }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 1, cores: 2, memory: 4GiB, disk: 20GiB, firstAddress: 192.168.30.51, firstVmId: 301 }
    worker: { count: 1, cores: 2, memory: 4GiB, disk: 20GiB, firstAddress: 192.168.30.61, firstVmId: 311 }
  proxmox-eksd:cluster:
    name: eksd-dev
    release: 1-36-7
    vip: 192.168.30.50
    cni: routed
