# Ray's nodes, Prefect's server and worker, and the command line. PyTorch's wheels bring CUDA, so the host needs only
# NVIDIA's driver and container toolkit. From the top of the checkout:
#   docker build -f infra/training.Dockerfile -t reelgate-training .
FROM python:3.11.14-slim-bookworm
# DVC needs git, and KubeRay's probes wget.
RUN apt-get update && apt-get install -y --no-install-recommends git wget && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home reelgate && install -d -o reelgate /workspace /work
# Without this file, Ray asks the cloud providers' metadata services where it runs, even with its statistics off.
RUN echo '{}' > /home/reelgate/ray_bootstrap_config.yaml
COPY pyproject.toml README.md LICENSE constraints.txt /src/
COPY src /src/src
COPY components /src/components
COPY flows /src/flows
COPY serving /src/serving
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[cluster]' && rm -rf /src
ENV REELGATE_WORK=/work \
    DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_UI_STATIC_DIRECTORY=/tmp/prefect-ui
# Where GKE mounts NVIDIA's driver. Without this, a pod is given a GPU that PyTorch cannot see.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000
WORKDIR /workspace
CMD ["reelgate", "--help"]
