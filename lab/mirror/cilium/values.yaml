# Cilium's own defaults.
ipam: { mode: cluster-pool }
kubeProxyReplacement: false
k8sServiceHost: ''
k8sServicePort: ''
image: { override: null }
