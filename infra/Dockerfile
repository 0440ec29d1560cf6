# Serves a workspace that is mounted at /workspace. From the top of the checkout:
#   docker build -f infra/Dockerfile -t reelgate .
#   docker run --rm -p 127.0.0.1:3000:3000 --user "$(id -u)" -v "$PWD/ws:/workspace" reelgate
FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md constraints.txt /src/
COPY src /src/src
COPY components /src/components
COPY flows /src/flows
COPY serving /src/serving
RUN pip install --no-cache-dir -c /src/constraints.txt /src && rm -rf /src
ENV HOME=/tmp USER=reelgate
WORKDIR /workspace
EXPOSE 3000
ENTRYPOINT ["reelgate"]
CMD ["serve", "--host", "0.0.0.0"]
