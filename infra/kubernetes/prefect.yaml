apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: postgres
          image: postgres:16.10-bookworm
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: POSTGRES_USER, value: prefect}
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: reelgate, key: POSTGRES_PASSWORD}}}
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1, --username=prefect]}}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: "1", memory: 1Gi}}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prefect}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: prefect}}
  template:
    metadata: {labels: {app: prefect}}
    spec:
      enableServiceLinks: false # they would set PREFECT_* variables
      securityContext: {runAsNonRoot: true}
      containers:
        - name: prefect
          image: reelgate-training
          command: [prefect, server, start, --host, 0.0.0.0]
          env:
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: reelgate, key: POSTGRES_PASSWORD}}}
            - name: PREFECT_SERVER_DATABASE_CONNECTION_URL
              value: postgresql+asyncpg://prefect:$(POSTGRES_PASSWORD)@postgres/prefect
            - name: PREFECT_SERVER_API_AUTH_STRING
              valueFrom: {secretKeyRef: {name: reelgate, key: PREFECT_API_AUTH_STRING}}
            - {name: PREFECT_UI_API_URL, value: /api}
          readinessProbe: {httpGet: {path: /api/health, port: 4200}}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "2", memory: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: prefect}
spec:
  selector: {app: prefect}
  ports: [{port: 4200}]
