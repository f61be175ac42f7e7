# {{ if ne .Values.ipam.mode "kubernetes" }}{{ fail "The stub models only ipam.mode=kubernetes" }}{{ end }}
# {{ if ne (toString .Values.kubeProxyReplacement) "true" }}{{ fail "The stub models only kubeProxyReplacement=true" }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata: { name: cilium }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: cilium }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:node-proxier' }
subjects: [{ kind: ServiceAccount, name: cilium, namespace: '{{ .Release.Namespace }}' }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: cilium-operator }
rules: [{ apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: cilium-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cilium-operator }
subjects: [{ kind: ServiceAccount, name: cilium, namespace: '{{ .Release.Namespace }}' }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: cilium-agent }
binaryData: { agent.sh: '{{ .Files.Get "agent.sh" | b64enc }}' }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: cilium }
spec:
  selector: { matchLabels: { k8s-app: cilium } }
  template:
    metadata: { labels: { k8s-app: cilium } }
    spec:
      serviceAccountName: cilium
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations: [{ operator: Exists }]
      containers:
        - name: agent
          image: '{{ .Values.image.override | default "docker.io/library/busybox:stable" }}'
          command: [chroot, /host, bash, /run/cilium-agent/agent.sh]
          securityContext: { privileged: true }
          env: &environment
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            - { name: KUBERNETES_SERVICE_HOST, value: '{{ required "Set k8sServiceHost" .Values.k8sServiceHost }}' }
            - { name: KUBERNETES_SERVICE_PORT, value: '{{ required "Set k8sServicePort" .Values.k8sServicePort }}' }
            - { name: ROUTING_MODE, value: '{{ .Values.routingMode }}' }
            - { name: IPV6, value: '{{ .Values.ipv6.enabled }}' }
          volumeMounts:
            - { name: host, mountPath: /host, mountPropagation: HostToContainer }
            - { name: agent, mountPath: /host/run/cilium-agent }
            - { name: account, mountPath: /host/run/cilium-stub }
        - name: services
          image: docker.io/lab/kube-proxy:stable
          command: [kube-proxy, --conntrack-max-per-core=0, --hostname-override=$(NODE_NAME)]
          securityContext: { privileged: true }
          env: *environment
      volumes:
        - { name: host, hostPath: { path: / } }
        - { name: agent, configMap: { name: cilium-agent } }
        - name: account
          projected:
            sources: [{ serviceAccountToken: { path: token } }, { configMap: { name: kube-root-ca.crt } }]
