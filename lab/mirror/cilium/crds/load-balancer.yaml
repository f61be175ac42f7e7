apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ciliumloadbalancerippools.cilium.io }
spec:
  group: cilium.io
  scope: Cluster
  names: { kind: CiliumLoadBalancerIPPool, plural: ciliumloadbalancerippools }
  versions:
    - name: v2
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ciliuml2announcementpolicies.cilium.io }
spec:
  group: cilium.io
  scope: Cluster
  names: { kind: CiliumL2AnnouncementPolicy, plural: ciliuml2announcementpolicies }
  versions:
    - name: v2alpha1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
