# Holds the workspace and runs the flows. A Ray driver has to be on a node, so it joins as one that offers nothing.
# The limit is a run for each of the three schedules, and one more for a run that finds its job busy and ends.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: worker}
spec:
  serviceName: worker
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      enableServiceLinks: false # they would set PREFECT_* variables
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      shareProcessNamespace: true # so that ended processes are reaped
      containers:
        - name: worker
          image: reelgate-training
          workingDir: /workspace
          command:
            - bash
            - -c
            - |
              git config --global --add safe.directory /workspace
              ray start --address=reelgate-head-svc:6379 --num-cpus=0 --num-gpus=0 --object-store-memory=536870912 --block &
              prefect worker start --pool reelgate --type process --limit 4 &
              wait -n
              exit 1
          envFrom: [{configMapRef: {name: reelgate}}]
          env:
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: reelgate, key: PREFECT_API_AUTH_STRING}}}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: reelgate, key: RAY_AUTH_TOKEN}}}
            - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_ACCESS_KEY_ID}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_SECRET_ACCESS_KEY}}}
          resources: {requests: {cpu: "4", memory: 16Gi}, limits: {cpu: "8", memory: 16Gi}}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes: [{name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
