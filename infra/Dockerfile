# The service. From the top of the checkout:
#   docker build -f infra/Dockerfile -t reelgate .
#   docker run --rm -p 127.0.0.1:3000:3000 -e REELGATE_API_TOKEN --user "$(id -u)" -v "$PWD/ws:/workspace" reelgate
FROM python:3.11.14-slim-bookworm
RUN useradd --uid 1000 --create-home reelgate && install -d -o reelgate /workspace
COPY pyproject.toml README.md LICENSE constraints.txt /src/
COPY src /src/src
COPY components /src/components
COPY flows /src/flows
COPY serving /src/serving
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[s3]' && rm -rf /src
ENV HOME=/tmp USER=reelgate
# Where GKE mounts NVIDIA's driver. Without this, a pod is given a GPU that PyTorch cannot see.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000
WORKDIR /workspace
EXPOSE 3000
ENTRYPOINT ["reelgate"]
CMD ["serve", "--host", "0.0.0.0"]
