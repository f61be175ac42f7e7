# A cluster for a team, with an app that answers over HTTPS, keeps a file and publishes to RabbitMQ.
# Copy this file beside Pulumi.yaml.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01, pve-02, pve-03]
    datastore: local-lvm
    imageDatastore: eksd-images
    resourcePool: eksd
  proxmox-eksd:network: { subnet: 192.168.30.0/24, gateway: 192.168.30.1, bridge: vmbr0, dns: [192.168.30.1] }
  proxmox-eksd:template: { image: ubuntu-24.04, vmId: 9500 }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 3, cores: 4, memory: 8GiB, disk: 40GiB, firstAddress: 192.168.30.31, firstVmId: 221 }
    worker: { count: 3, cores: 8, memory: 16GiB, disk: 80GiB, firstAddress: 192.168.30.41, firstVmId: 231 }
  proxmox-eksd:cluster: { name: eksd-team, release: 1-36-7, vip: 192.168.30.30 }
  proxmox-eksd:addons: { metrics: true, certManager: true, ingress: true, loadBalancer: [192.168.30.200-192.168.30.210] }
  proxmox-eksd:rabbitmq:
    plugins: [stomp]
    apps: { orders: { namespace: shop, vhost: shop } }
  proxmox-eksd:charts:
    shop: { chart: ./examples/charts/shop, namespace: shop, values: { host: shop.example.net } }
