# RabbitMQ on an EKS cluster with nodes in three zones. Copy this file beside Pulumi.yaml, and give it the cluster:
#   kubectl config view --minify --flatten | pulumi config set --secret kubeconfig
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
    definitions: ./rabbitmq-definitions.json
    tls: true
