apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
stringData:
  settings: {{ toJson .Values.settings | quote }}
---
apiVersion: example.com/v1
kind: Note
metadata: { name: {{ .Release.Name }} }
text: {{ .Chart.Version }}
{{- with .Values.author }}
author: {{ . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas }}
  strategy: { type: Recreate }
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata: { labels: { app: {{ .Release.Name }} } }
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{ name: main, image: 'busybox:stable', command: [sleep, inf] }]
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
