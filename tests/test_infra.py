"""What can be said of infra/ without a Docker engine or a Kubernetes cluster."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections import Counter

import kubernetes_validate
import pytest
from ruamel.yaml import YAML

import reelgate
from tests.helpers import ROOT

INFRA = ROOT / "infra"
PINNED = re.compile(r"[\w./-]+:\d+\.\d+.*")


@pytest.fixture
def secrets(tmp_path):
    subprocess.run([INFRA / "make-secrets", tmp_path / "env"], check=True)
    return dict(line.split("=") for line in (tmp_path / "env").read_text().split())


def test_secrets_are_fresh_private_and_never_overwritten(secrets, tmp_path):
    assert len(set(secrets.values())) == len(secrets)
    assert (tmp_path / "env").stat().st_mode & 0o777 == 0o600
    assert subprocess.run([INFRA / "make-secrets", tmp_path / "env"], capture_output=True).returncode


@pytest.mark.parametrize("name", ["Dockerfile", "training.Dockerfile"])
def test_the_images_are_pinned_and_not_root(name):
    text = (INFRA / name).read_text()
    assert PINNED.fullmatch(re.search("^FROM (.*)", text, re.MULTILINE)[1])
    assert re.findall("^USER (.*)", text, re.MULTILINE) == ["1000"]
    assert "-c /src/constraints.txt" in text
    copied = [source for line in re.findall("^COPY (.*)", text, re.MULTILINE) for source in line.split()[:-1]]
    assert all((ROOT / source).exists() and f"!{source}\n" in (ROOT / ".dockerignore").read_text() for source in copied)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert {project["readme"], *project["license-files"]} <= set(copied)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_compose_has_no_default_password_and_publishes_on_loopback(secrets):
    def config(variables):
        command = ["docker-compose", "--env-file", os.devnull, "-f", INFRA / "compose.yaml", "config", "--format=json"]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"], "INBOX": "/in", **variables}, capture_output=True
        )

    for missing in secrets:
        assert missing.encode() in config(secrets | {missing: ""}).stderr
    services = json.loads(config(secrets).stdout)["services"]
    assert set(services) == {"postgres", "prefect", "worker", "s3", "ray", "service"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(PINNED.fullmatch(service["image"]) for service in services.values())
    ours = [service for service in services.values() if service["image"].startswith("reelgate")]
    assert sorted(s["image"] for s in ours if "build" in s) == sorted({s["image"] for s in ours}), "built once each"
    assert {(s["pull_policy"], s["image"].partition(":")[2]) for s in ours} == {("never", reelgate.__version__)}


@pytest.mark.skipif(not shutil.which("kustomize"), reason="needs kustomize")
def test_the_manifests_fit_the_schemas(secrets):
    built = subprocess.run(
        ["kustomize", "build", INFRA / "kubernetes"], capture_output=True, text=True, check=True
    ).stdout
    resources = list(YAML(typ="safe").load_all(built))
    (ray,) = (resource["spec"] for resource in resources if resource["kind"] == "RayCluster")
    # KubeRay's own schema is not at hand, but that of its pods is.
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        for group in [ray["headGroupSpec"], *ray["workerGroupSpecs"]]
    ]
    for resource in [*pods, *(resource for resource in resources if resource["kind"] != "RayCluster")]:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    pods += [resource["spec"]["template"] for resource in resources if "template" in resource.get("spec", {})]
    for pod in (pod["spec"] for pod in pods):
        assert pod["securityContext"]["runAsNonRoot"]
        assert all(PINNED.fullmatch(c["image"]) and "memory" in c["resources"]["limits"] for c in pod["containers"])
    assert {group["minReplicas"] for group in ray["workerGroupSpecs"]} == {0}
    assert f"ray=={ray['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert set(re.findall(r"key: ([A-Z_]+)\n", built)) == set(secrets)
    assert not {"LoadBalancer", "NodePort", "Ingress", "Secret"} & set(re.findall(r"(?:kind|type): (\w+)", built))


def test_a_backlog_of_extraction_starts_no_gpu_node():
    """Ray's own autoscaler reads our RayCluster, and says which nodes it would start."""
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
    from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig
    from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
    from ray.autoscaler.v2.utils import ResourceRequestUtil
    from ray.core.generated.common_pb2 import LabelSelectorOperator

    cluster = YAML(typ="safe").load(INFRA / "kubernetes/ray.yaml")
    cluster["metadata"]["namespace"] = "reelgate"
    config = AutoscalingConfig(_derive_autoscaling_config_from_ray_cr(cluster), skip_content_hash=True)

    def started(resources, selector):
        rules = [(key, LabelSelectorOperator.LABEL_OPERATOR_NOT_IN, [value[1:]]) for key, value in selector.items()]
        task = ResourceRequestUtil.make(resources, label_selectors=[rules] if rules else None)
        request = SchedulingRequest(
            disable_launch_config_check=True,
            node_type_configs=config.get_node_type_configs(),
            resource_requests=ResourceRequestUtil.group_by_count([task] * 200),
        )
        nodes = Counter({n.instance_type: n.count for n in ResourceDemandScheduler().schedule(request).to_launch})
        return nodes["cpu"], nodes["gpu"]

    assert started({"CPU": 1}, {}) == (16, 4)
    assert started({"CPU": 1}, {"reelgate/reserved": "!gpu"}) == (16, 0)
    assert started({"CPU": 1, "GPU": 1}, {}) == (0, 4)
