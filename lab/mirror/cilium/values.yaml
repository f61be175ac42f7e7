# Cilium's own defaults.
ipam: { mode: cluster-pool }
kubeProxyReplacement: false
k8sServiceHost: ''
k8sServicePort: ''
routingMode: ''
ipv6: { enabled: false }
image: { override: null }
