apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.cgi: {{ .Files.Get "orders.sh" | quote }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
    spec:
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: shop
          image: {{ .Values.image }}
          command: [httpd, -f, -p, '8080', -h, /www]
          envFrom:
            - secretRef: { name: {{ .Values.rabbitmqSecret }} }
          readinessProbe:
            tcpSocket: { port: 8080 }
          resources:
            requests: { cpu: 20m, memory: 16Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: program, mountPath: /www/cgi-bin }
            - { name: data, mountPath: /data }
      volumes:
        - name: program
          configMap: { name: {{ .Release.Name }}, defaultMode: 0555 }
        - name: data
          persistentVolumeClaim: { claimName: {{ .Release.Name }} }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }} }
  minReplicas: 1
  maxReplicas: 3
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
