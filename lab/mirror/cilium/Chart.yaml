apiVersion: v2
name: cilium
version: 1.20.0
kubeVersion: '>= 1.21.0-0'
description: A stub that takes Cilium's values, and makes a pod network of the bridge plugin and kube-proxy
