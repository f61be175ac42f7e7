apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: ServiceAccount, metadata: { name: coredns } }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: coredns }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
    subjects: [{ kind: ServiceAccount, name: coredns, namespace: kube-system }]
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: coredns }
    data: { Corefile: ".:53 {\n  ready\n  kubernetes cluster.local\n}\n" }
  - apiVersion: v1
    kind: Service
    metadata: { name: kube-dns }
    spec: { clusterIP: $DNSIP, selector: { k8s-app: kube-dns }, ports: [{ port: 53, protocol: UDP }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: coredns }
    spec:
      selector: { matchLabels: { k8s-app: kube-dns } }
      template:
        metadata: { labels: { k8s-app: kube-dns } }
        spec:
          serviceAccountName: coredns
          volumes: [{ name: config, configMap: { name: coredns } }]
          containers:
            - name: coredns
              image: lab/coredns:stable
              args: [-conf, /etc/coredns/Corefile]
              volumeMounts: [{ name: config, mountPath: /etc/coredns }]
              readinessProbe: { httpGet: { path: /ready, port: 8181 }, periodSeconds: 2 }
