# The cluster of a split pair. Copy both files beside Pulumi.yaml, and run this stack first.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01, pve-02, pve-03]
    datastore: local-lvm
    imageDatastore: eksd-images
    resourcePool: eksd
  proxmox-eksd:network: { subnet: 192.168.30.0/24, gateway: 192.168.30.1, bridge: vmbr0, dns: [192.168.30.1] }
  proxmox-eksd:template: { image: ubuntu-24.04, vmId: 9300 }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 3, cores: 4, memory: 8GiB, disk: 40GiB, firstAddress: 192.168.30.151, firstVmId: 501 }
    worker: { count: 3, cores: 8, memory: 16GiB, disk: 80GiB, firstAddress: 192.168.30.161, firstVmId: 511 }
  proxmox-eksd:cluster:
    name: eksd-site
    release: 1-36-7
    vip: 192.168.30.150
