# The EKS example as it was released.
config:
  aws:region: eu-central-1
  proxmox-eksd:storage:
    type: aws-ebs
    ebs:
      region: eu-central-1
      # aws eks describe-cluster --name NAME --query cluster.identity.oidc.issuer
      issuer: https://oidc.eks.eu-central-1.amazonaws.com/id/EXAMPLED539D4633E53DE1B71EXAMPLE
  proxmox-eksd:rabbitmq:
    replicas: 3
    volume: 50GiB
    definitions: ./test/released/stacks/rabbitmq-definitions.json
    tls: true
  proxmox-eksd:kubeconfig: |
    current-context: eks
    contexts: [{ name: eks, context: { cluster: eks, user: eks } }]
    clusters: [{ name: eks, cluster: { server: 'https://127.0.0.1:6443', certificate-authority-data: Y2E= } }]
    users: [{ name: eks, user: { token: secret } }]
