import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import bentoml
import httpx
import psutil
import pytest
from bentoml.exceptions import BentoMLException
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from reelgate.components.common.servers import answers, free_port
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.store import Store
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.promotion import promote, rollback, set_shadow
from reelgate.components.operations.drift_check import monitor
from reelgate.components.operations.service_heartbeat import live_services
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.sections import read_settings
from reelgate.components.video.drawing import write_video
from tests.helpers import reelgate, reelgate_json, talking
from tests.support.servers import Server, listens, served, wait_for
from tests.support.toy import CRASHES, HANGS, broken_decoder, variant
from tests.whole.browser import TOKEN
from tests.whole.conftest import SEALED


@pytest.fixture(scope="module")
def service(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    workspace = WorkspaceDir.open(shutil.copytree(demo.root, folder / "ws", symlinks=True))
    shutil.rmtree(workspace.traffic)  # the demo's
    workspace.params.write_text(
        "serving: {workers: 2, queue: 1, timeout_seconds: 8, file_memory_gb: 0.25, hosts: proxy.example}"
    )
    (scratch := folder / "tmp").mkdir()
    variables = broken_decoder(folder) | {"TMPDIR": str(scratch)}
    with (
        served("-C", workspace.root, "serve", "--max-upload-mb", "1", **variables) as (url, process),
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):

        def post(content, path="/predict", name="a.mp4", **options):
            return client.post(path, files={"file": (name, content)}, **options)

        yield SimpleNamespace(
            workspace=workspace, root=workspace.root, client=client, post=post, scratch=scratch, pid=process.pid
        )
    assert process.returncode == 0
    assert not listens(httpx.URL(url).port), "the service outlived its command"
    wait_for(lambda: not list(scratch.glob("reelgate-service-*")), 60)


@pytest.fixture(scope="module")
def clip(drawn):
    return (drawn / "fake/000.mp4").read_bytes()


def test_it_gives_the_verdict_that_predict_gives_and_keeps_no_footage(service, drawn, clip):
    assert (service.client.base_url.host, service.client.get("/readyz").status_code) == ("127.0.0.1", 200)
    answer = service.post(clip, name="../a.mp4").json()
    assert answer == reelgate_json("-C", service.root, "predict", drawn / "fake/000.mp4") | {"file": "../a.mp4"}
    job = service.post(clip, "/jobs", "../a.mp4")
    assert job.status_code == 202
    assert wait_for(lambda: service.client.get(job.headers["location"]).json()["result"]) == answer

    assert not list(service.scratch.glob("*/uploads/*"))
    logs = [path for path in service.workspace.traffic.rglob("[!.]*") if path.is_file()]
    assert {path.suffix for path in logs} == {".jsonl", ".json"}
    entry = json.loads(max(logs).read_text().splitlines()[-1])
    assert (entry["model"], entry["score"], entry["short_side"], entry["codec"]) == ("v1", answer["score"], 160, "h264")


def test_bentomls_client_gets_the_same_answers_and_no_url_is_fetched(service, drawn, clip, webhook):
    with bentoml.SyncHTTPClient(str(service.client.base_url), timeout=120) as client:
        answer = client.predict(file=drawn / "fake/000.mp4")
        assert answer == service.post(clip, name="000.mp4").json()
        explained = client.explain(file=drawn / "fake/000.mp4")
        assert explained.items() > answer.items()
        assert explained["explained"][0]["streams"][0]["heat"]
        with pytest.raises(BentoMLException, match="There is no upload"):
            client.predict(file=webhook.url)
    assert not webhook.received


def test_bad_requests(service, drawn, clip, webhook):
    client = service.client
    unreadable = service.post(b"words")
    assert (unreadable.status_code, unreadable.json()["file"]) == (422, "a.mp4")
    assert "a.mp4: it is not a video" in unreadable.json()["error"]
    for text in (str(drawn / "fake/000.mp4"), webhook.url):  # neither is opened
        for form in ({"data": {"file": text}}, {"files": {"file": (None, text)}}, {"json": {"file": text}}):
            assert client.post("/predict", **form).status_code == 400
    assert not webhook.received
    assert service.post(b"").status_code == 422
    assert client.post("/predict", files={"file": clip, "other": b"a"}, data={"note": "b"}).status_code == 200
    assert client.post("/predict", files=[("file", clip)] * 2).status_code == 400
    large = client.build_request("POST", "/predict", files={"file": bytes(2**20 + 1)})
    assert client.send(large).status_code == 413
    kind = {"content-type": large.headers["content-type"]}
    assert client.post("/predict", content=iter([large.read()]), headers=kind).status_code == 413
    assert client.post("/predict", content=b"words", headers={"content-type": "multipart/form-data"}).status_code == 400
    assert "cut short" in client.post("/predict", content=large.read()[:5000], headers=kind).json()["error"]
    assert not list(service.scratch.glob("*/uploads/*"))
    descriptors = (fd for p in psutil.Process(service.pid).children(True) for fd in Path(f"/proc/{p.pid}/fd").glob("*"))
    assert not [fd for fd in descriptors if "/uploads/" in os.path.realpath(fd)], "a deleted upload still takes space"


def test_a_file_that_takes_too_much_memory_costs_its_own_request(service, clip, tmp_path):
    Image.new("RGB", (9000, 9000)).save(tmp_path / "huge.png", compress_level=4)
    assert "takes more memory" in service.post((tmp_path / "huge.png").read_bytes()).json()["error"]
    assert service.post(clip).json()["verdict"] == "fake"


def test_a_decoder_that_crashes_or_hangs_costs_one_request(service, clip):
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(service.post, bytes(HANGS))
        crashed, good = service.post(bytes(CRASHES)), service.post(clip)
    assert [answer.status_code for answer in (crashed, hung.result(), good, service.post(clip))] == [422, 422, 200, 200]
    assert "crashes the decoder" in crashed.json()["error"]
    assert "not read within 8 s" in hung.result().json()["error"]


def metric(service, name, **labels):
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    found = (sample for family in families for sample in family.samples if sample.name == f"reelgate_{name}")
    return sum(sample.value for sample in found if labels.items() <= sample.labels.items())


def test_a_full_queue_refuses_at_once(service, clip):
    head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    slow = [socket.create_connection(("127.0.0.1", service.client.base_url.port)) for _ in range(3)]
    for upload in slow:
        upload.sendall(f"{head}Content-Length: 999\r\n\r\n".encode())
    wait_for(lambda: metric(service, "admitted") == 3)
    refused = service.post(clip)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
    assert metric(service, "requests_total", route="/predict", status="429") == 1
    assert service.client.get("/jobs/unknown").status_code == 404  # other routes still answer
    assert metric(service, "requests_total", route="/jobs/{job}", status="404") == 1
    for upload in slow:
        upload.close()
    wait_for(lambda: metric(service, "admitted") == 0)
    assert service.post(clip).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "proxy.example", "origin": "https://proxy.example"}, 422),
        ({"host": "localhost:9", "origin": "http://localhost:9", "sec-fetch-site": "same-origin"}, 422),
    ],
)
def test_other_sites_cannot_use_it(service, headers, status):
    assert service.post(b"words", headers=headers).status_code == status


def test_it_will_not_start_wrongly(service):
    def refusal(*options, **variables):
        return reelgate("-C", service.root, "serve", *options, status=1, **variables).stderr

    assert "another --port" in refusal("--port", service.client.base_url.port)
    assert "needs an API token" in refusal("--host", "0.0.0.0")
    assert "at least 16" in refusal(REELGATE_API_TOKEN="short")


def test_its_openapi_description_is_true(service, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", str(service.client.base_url.join("/openapi.json"))]
    # A file that is not a video fits the description, and is rightly refused.
    options = ["--exclude-checks=positive_data_acceptance", "--max-examples=8", "--generation-deterministic"]
    done = subprocess.run(
        [*command, *options, "--phases=coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_monitoring_finds_drift_in_the_log(service, tmp_path):
    for number in range(50):
        write_video(tmp_path / "a.mp4", talking(number, 2))
        service.post((tmp_path / "a.mp4").read_bytes())
    for _ in range(2):
        monitor(service.workspace, read_settings(service.workspace))
    (event,) = (event for event in Registry(service.workspace).read()["history"] if event["event"] == "drift")
    assert "length" in event["measures"]
    assert "picture size" not in event["measures"]


def test_a_shadow_decides_nothing_and_its_disagreements_are_recorded(service, clip):
    registry = Registry(service.workspace)
    set_shadow(registry, lenient := variant(service.workspace, threshold=0.9999))
    wait_for(lambda: service.client.get("/api/status").json()["shadow"])
    answer = service.post(clip).json()
    assert (answer["model"], answer["verdict"]) == ("v1", "fake")
    wait_for(lambda: metric(service, "shadow_total", outcome="disagreed"))
    entry = json.loads(max(service.workspace.traffic.rglob("*.jsonl")).read_text().splitlines()[-1])
    assert (entry["agrees"], entry["shadow"]) == (
        False,
        {"model": lenient, "verdict": "real", "score": answer["score"]},
    )
    assert not list(service.workspace.traffic.rglob("*.footage"))
    set_shadow(registry, None)


def test_it_follows_releases_and_outlives_bad_ones(service, clip):
    registry, seen = Registry(service.workspace), []
    good, damaged, odd = (variant(service.workspace, threshold=threshold) for threshold in (0.1, 0.2, 0.3))

    def ask():
        seen.append(service.post(clip).raise_for_status().json())
        return seen[-1]["model"]

    def problems():
        return " ".join(service.client.get("/api/status").json()["problems"])

    promote(registry, good, GateSettings(), "a test")
    wait_for(lambda: ask() == good)
    (weights := registry.folder(damaged) / "weights.safetensors").unlink()
    weights.write_bytes(b"cut short")
    with registry.changing() as state:  # as if it broke just after its promotion
        state["production"] = damaged
    wait_for(lambda: live_services(service.workspace)[0]["problems"])
    (warning,) = (w for w in reelgate_json("-C", service.root, "status")["warnings"] if w["kind"] == "service")
    assert f"serves {good}: {damaged} cannot be used. {damaged} is damaged" in warning["message"]

    (probe := registry.folder(odd) / "probe.json").unlink()
    probe.write_text('{"score": 2}')
    with registry.changing() as state:  # as if this machine computed otherwise
        del state["models"][odd]["files"]["probe.json"]
        state["production"] = odd
    wait_for(lambda: "scores its probe" in problems())
    assert (ask(), rollback(registry, "")["model"], rollback(registry, "")["model"]) == (good, good, "v1")
    wait_for(lambda: ask() == "v1")
    assert len({(answer["model"], answer["threshold"]) for answer in seen}) == 2
    assert not service.client.get("/api/status").json()["problems"]


def test_a_bento_declares_its_apis_and_model_holds_no_data_and_serves_from_another_folder(
    demo, service, drawn, clip, tmp_path
):
    sealed = SEALED if demo.trace else []
    reelgate("-C", demo.root, "build", "--output", tmp_path / "built", before=sealed)
    bento = (tmp_path / "built").rename(tmp_path / "elsewhere")
    files = [path for path in bento.rglob("*") if path.is_file()]
    ids = [video.id.encode() for video in Store(service.workspace).current()]
    declared = YAML(typ="safe").load(bento / "bento.yaml")
    assert {route["route"] for route in declared["schema"]["routes"]} == {"/predict", "/explain"}
    assert [model["tag"].partition("-")[0] for model in declared["models"]] == ["detector:v1"]
    assert [path.name for path in files].count("weights.safetensors") == 1
    assert [path.name for path in files if path.suffix in (".mp4", ".csv", ".npy")] == ["probe.mp4"]
    assert not any(content_id in data for data in (path.read_bytes() for path in files) for content_id in ids)

    port, home = free_port("127.0.0.1", 0), {"HOME": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "bentoml", "serve", ".", "--host", "127.0.0.1", "--port", port]
    variables = os.environ | home | {"BENTOML_HOME": str(tmp_path / "home"), "REELGATE_API_TOKEN": TOKEN}
    with Server(command, port, tmp_path / "log", cwd=bento, env=variables) as server:
        wait_for(lambda: answers(f"{server.url}/readyz"))
        with bentoml.SyncHTTPClient(server.url, token=TOKEN, timeout=120) as client:
            assert client.predict(file=drawn / "fake/000.mp4") == service.post(clip, name="000.mp4").json()
        with pytest.raises(BentoMLException, match="Failed to fetch schema"):
            bentoml.SyncHTTPClient(server.url, token="wrong")
