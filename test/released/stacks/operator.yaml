apiVersion: v1
kind: Namespace
metadata: { name: books }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: books.example.net }
spec:
  group: example.net
  scope: Namespaced
  names: { kind: Book, plural: books }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: manager, namespace: books }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: manager, namespace: books }
spec:
  selector: { matchLabels: { app: books } }
  template:
    metadata: { labels: { app: books } }
    spec:
      serviceAccountName: manager
      containers: [{ name: manager, image: 'controller:latest' }]
