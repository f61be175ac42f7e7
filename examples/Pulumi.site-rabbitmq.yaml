# The workloads of a split pair. Destroy this stack before its cluster.
config:
  proxmox-eksd:clusterStack: organization/proxmox-eksd/site
  proxmox-eksd:rabbitmq:
    replicas: 3
    definitions: ./rabbitmq-definitions.json
    service: { type: NodePort, nodePorts: { amqps: 30672 } }
