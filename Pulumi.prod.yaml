# Three control planes, three workers and three RabbitMQ brokers, one of each on every host, imported into Rancher.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01, pve-02, pve-03]
    datastore: local-lvm
    imageDatastore: eksd-images
    resourcePool: eksd
  proxmox-eksd:network: { subnet: 192.168.30.0/24, gateway: 192.168.30.1, bridge: vmbr0, dns: [192.168.30.1] }
  proxmox-eksd:template: { image: ubuntu-24.04, vmId: 9000 }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 3, cores: 4, memory: 8GiB, disk: 40GiB, firstAddress: 192.168.30.101, firstVmId: 401 }
    worker: { count: 3, cores: 8, memory: 16GiB, disk: 80GiB, firstAddress: 192.168.30.111, firstVmId: 411 }
  proxmox-eksd:cluster:
    name: eksd-prod
    release: 1-36-7
    vip: 192.168.30.100
    podSubnet: 10.244.0.0/16
    serviceSubnet: 10.96.0.0/12
    cni: cilium
    audit: true
    kubeletServingCertificates: true
    kubelet:
      config:
        systemReserved: { cpu: 100m, memory: 256Mi }
        kubeReserved: { cpu: 100m, memory: 256Mi }
  proxmox-eksd:rancher: { url: https://rancher.example.net }
  proxmox-eksd:rabbitmq: { replicas: 3, definitions: ./rabbitmq-definitions.json }
