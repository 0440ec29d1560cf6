# It needs KubeRay 1.5 or later.
# Both kinds of worker scale from zero, and may be on machines that get pre-empted.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: reelgate}
spec:
  rayVersion: 2.61.0
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300 # longer than the pauses between a retrain's stages
    envFrom: [{configMapRef: {name: reelgate}}]
    env:
      - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: reelgate, key: RAY_AUTH_TOKEN}}}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        securityContext: {runAsNonRoot: true}
        containers:
          - name: ray
            image: reelgate-training
            envFrom: &settings [{configMapRef: {name: reelgate}}]
            env: &keys
              - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: reelgate, key: RAY_AUTH_TOKEN}}}
              - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_ACCESS_KEY_ID}}}
              - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: reelgate, key: AWS_SECRET_ACCESS_KEY}}}
            resources: {requests: {cpu: "2", memory: 8Gi}, limits: {cpu: "2", memory: 8Gi}}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: ray
              image: reelgate-training
              envFrom: *settings
              env: *keys
              resources: {requests: {cpu: "8", memory: 24Gi}, limits: {cpu: "8", memory: 24Gi}}
              volumeMounts: [{name: work, mountPath: /work}]
          volumes: [{name: work, emptyDir: {}}]
    - groupName: gpu
      # Work that needs no GPU avoids this label, so a backlog of extraction never starts a GPU node.
      labels: {reelgate/reserved: gpu}
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray
              image: reelgate-training
              envFrom: *settings
              env: *keys
              resources:
                requests: {cpu: "8", memory: 32Gi}
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: 1}
              volumeMounts: [{name: work, mountPath: /work}]
          volumes:
            - name: work # for the crops that its trials read
              ephemeral:
                volumeClaimTemplate:
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500Gi}}}
