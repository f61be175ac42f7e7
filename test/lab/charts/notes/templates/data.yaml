{{- with .Values.storageClass }}
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: {{ $.Release.Name }}-db }
spec:
  replicas: {{ $.Values.databases }}
  selector: { matchLabels: { app: {{ $.Release.Name }}-db } }
  template:
    metadata: { labels: { app: {{ $.Release.Name }}-db } }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - { name: main, image: 'busybox:stable', command: [sleep, inf], volumeMounts: [{ name: data, mountPath: /data }] }
      {{- if $.Values.claim }}
      volumes: [{ name: files, persistentVolumeClaim: { claimName: {{ $.Release.Name }}-files } }]
      initContainers:
        - { name: files, image: 'busybox:stable', command: ['true'], volumeMounts: [{ name: files, mountPath: /files }] }
      {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { storageClassName: {{ . }}, accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
{{- end }}
{{- if .Values.claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: {{ .Release.Name }}-files }
spec: { storageClassName: {{ .Values.storageClass }}, accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
{{- end }}
{{- with .Values.extraNamespace }}
---
apiVersion: v1
kind: Namespace
metadata: { name: {{ . }} }
{{- end }}
{{- if .Values.labelCrd }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: labels.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Label, plural: labels }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
{{- end }}
