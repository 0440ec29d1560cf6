# reelgate on Kubernetes, with KubeRay 1.5 or later and your own S3. docs/operations.md has the steps.
# The secret "reelgate" is yours to create, and nothing here is reachable from outside the cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: reelgate
resources: [prefect.yaml, ray.yaml, worker.yaml, service.yaml]

# Change these two blocks.
images:
  - {name: reelgate, newName: registry.example/reelgate, newTag: 0.2.0}
  - {name: reelgate-training, newName: registry.example/reelgate-training, newTag: 0.2.0}
configMapGenerator:
  - name: reelgate
    literals:
      - REMOTE=s3://your-bucket/reelgate
      - AWS_DEFAULT_REGION=us-east-1
      - RAY_AUTH_MODE=token
    options: {disableNameSuffixHash: true}
