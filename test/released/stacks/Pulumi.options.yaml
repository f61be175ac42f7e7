# EKS Distro with the options that the other stacks leave out.
config:
  proxmox-eksd:proxmox:
    endpoint: https://192.168.10.11:8006
    hosts: [pve-01, pve-02]
    datastore: ceph
    sharedDatastore: true
    insecure: true
  proxmox-eksd:network:
    { subnet: 192.168.30.0/24, gateway: 192.168.30.1, searchDomain: example.net, vlan: 30, mtu: 1450 }
  proxmox-eksd:template:
    image: debian-13
    firmware: ovmf
    customize: { firstAddress: 192.168.30.20, firstVmId: 9050, packages: [htop], guestAgent: true, preload: true }
  proxmox-eksd:pools:
    cp: { role: control-plane, count: 1, firstAddress: 192.168.30.101, firstVmId: 401 }
    gpu:
      count: 2
      retired: [1]
      firstAddress: 192.168.30.111
      firstVmId: 411
      machine: q35
      dataDisks: [{ size: 50GiB, mount: /var/lib/data }]
      pciDevices: [{ mapping: gpu }]
      interfaces: [{ bridge: vmbr1, subnet: 10.20.0.0/24, firstAddress: 10.20.0.11 }]
      tags: [gpu]
      labels: { example.net/gpu: 'true' }
      taints: ['example.net/gpu:NoSchedule']
      members: { 2: { memory: 8GiB, rebuild: 1 } }
  proxmox-eksd:proxmoxHa: { pools: [cp] }
  proxmox-eksd:cluster:
    name: options
    release: 1-35-9
    vip: 192.168.30.100
    extraSans: [api.example.net]
    apiServer: { extraArgs: { audit-log-maxage: '7' } }
    etcd: { extraArgs: { quota-backend-bytes: '4294967296' } }
    kubelet: { config: { maxPods: 200 } }
    cilium: { loadBalancer: [192.168.30.240-192.168.30.249] }
    backup: { s3: { endpoint: 'https://s3.example.net', bucket: snapshots, accessKeyId: eksd } }
    rotateAdmin: 1
  proxmox-eksd:ssh:
    rotate: 1
    bastion: { host: bastion.example.net, user: jump, hostKey: ssh-ed25519 AAAA }
  proxmox-eksd:firewall: { ssh: [192.168.30.0/24] }
  proxmox-eksd:awsIssuer:
    bucket: options-issuer
    region: eu-central-1
    roles: { reader: { serviceAccount: books/reader, policyArns: ['arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'] } }
  proxmox-eksd:mirrors:
    artifacts: https://mirror.example.net
    registries: { docker.io: { url: 'https://registry.example.net', username: robot } }
    proxy: { url: 'http://proxy.example.net:3128', username: eksd }
  proxmox-eksd:storage: { type: proxmox-csi, proxmoxCsi: { datastore: ceph } }
  proxmox-eksd:rabbitmq:
    replicas: 1
    tls: true
    plugins: [rabbitmq_shovel]
    config: { heartbeat: 30 }
    tolerations: ['example.net/gpu:NoSchedule']
    service: { type: LoadBalancer }
  proxmox-eksd:proxmoxApiToken: eksd@pve!pulumi=secret
  proxmox-eksd:proxmoxCsiToken: csi@pve!csi=secret
  proxmox-eksd:bastionPrivateKey: secret
  proxmox-eksd:registryPasswords: '{"docker.io": "secret"}'
  proxmox-eksd:proxyPassword: secret
  proxmox-eksd:s3SecretAccessKey: secret
  proxmox-eksd:rabbitmqPassword: a-secret-password
