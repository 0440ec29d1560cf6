# Replicas that follow the production model through the remote. They are ready once they have loaded it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: service}
spec:
  replicas: 2
  selector: {matchLabels: {app: service}}
  template:
    metadata: {labels: {app: service}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      shareProcessNamespace: true # so that ended processes are reaped
      containers:
        - name: service
          image: reelgate
          args: [serve, --host, 0.0.0.0, --follow, $(REMOTE), --max-upload-mb, "1024"]
          envFrom: [{configMapRef: {name: reelgate}}]
          env:
            - {name: REELGATE_API_TOKEN, valueFrom: {secretKeyRef: {name: reelgate, key: REELGATE_API_TOKEN}}}
            - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_ACCESS_KEY_ID}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_SECRET_ACCESS_KEY}}}
          ports: [{name: http, containerPort: 3000}]
          startupProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 5, failureThreshold: 36}
          livenessProbe: {httpGet: {path: /livez, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: "2", memory: 4Gi}, limits: {cpu: "2", memory: 4Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /workspace}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 50Gi}} # for every upload that the queue, jobs and shadow may hold
        - {name: settings, configMap: {name: service}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: service}
data:
  params.yaml: |
    serving: {workers: 2} # as many as its CPU limit
---
apiVersion: v1
kind: Service
metadata: {name: service}
spec:
  selector: {app: service}
  sessionAffinity: ClientIP # any replica answers for a job, but only one has its pictures, and its own review
  ports: [{port: 3000, targetPort: http}]
