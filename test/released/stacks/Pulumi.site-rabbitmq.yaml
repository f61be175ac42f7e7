# The workloads of a split pair, as the example was released.
config:
  proxmox-eksd:clusterStack: organization/proxmox-eksd/site
  proxmox-eksd:rabbitmq:
    replicas: 3
    definitions: ./test/released/stacks/rabbitmq-definitions.json
    service: { type: NodePort, nodePorts: { amqp: 30672 } }
