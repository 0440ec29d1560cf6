"""A bad day, with the demo's model, a real remote and real services."""

import subprocess

import httpx

from reelgate.components.common.files import file_hash
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.registry.registry import Registry
from tests.helpers import add, encode, reelgate, reelgate_json, remux, talking
from tests.support.servers import REELGATE, served, wait_for
from tests.support.toy import variant


def kinds(root):
    return [warning["kind"] for warning in reelgate_json("-C", root, "status")["warnings"]]


def test_a_takedown_reaches_review_and_replicas_and_the_team_is_told(copy, tmp_path, webhook):
    workspace, replica = WorkspaceDir.open(copy), tmp_path / "replica"
    settings = "serving: {workers: 1, keep_footage: true, random_share: 1}\n"
    workspace.params.write_text(settings + f"notify: {{webhook: '{webhook.url}', reports_url: 'https://a.example/r'}}")
    Dvc(workspace).run("remote", "add", "--default", "shared", str(tmp_path / "remote"))
    reelgate("-C", copy, "push")
    trained = next(video for video in Store(workspace).current() if video.split == "train" and not video.fake)
    footage = remux(workspace.video(trained.id), tmp_path / "a.mkv")
    exported = workspace.traffic / f"reviewed/real/{file_hash(footage)}.mkv"
    remux(footage, exported)

    with served("-C", copy, "serve", "--follow", tmp_path / "remote", REELGATE_HOME=str(replica)) as (url, _):

        def kept(*uploads):
            for upload in uploads:
                httpx.post(f"{url}/predict", files={"file": upload.read_bytes()}, timeout=60).raise_for_status()
            return [case["id"] for case in httpx.get(f"{url}/api/review").json()["cases"]]

        assert kept(footage) == [file_hash(footage)]
        receipt = reelgate_json("-C", copy, "data", "purge", trained.id, "--yes")
        assert (receipt["models"], receipt["review"], exported.exists()) == (["v1"], [str(exported)], False)
        wait_for(lambda: not kept(), 60)
        stranger = encode(tmp_path / "stranger.mp4", talking(999, 12))
        assert kept(footage, remux(footage, tmp_path / "b.mov"), stranger) == [file_hash(stranger)]
    (message,) = webhook.received
    assert (message["event"], message["report"]) == ("takedown", "https://a.example/r/v1/index.html")
    assert message["text"].endswith(message["report"])


def test_after_git_clean_the_loss_is_noticed_and_there_is_a_way_forward(copy, drawn):
    assert kinds(copy) == ["only-copy"]
    history = reelgate_json("-C", copy, "history")["events"]
    subprocess.run(["git", "clean", "-xfdq"], cwd=copy, check=True)
    assert (kinds(copy), reelgate_json("-C", copy, "history")["events"]) == (["lost"], history)
    assert "reelgate recover" in reelgate("-C", copy, "data", "add", "a", drawn, status=1).stderr
    assert "--accept-loss" in reelgate("-C", copy, "recover", status=1).stderr

    reelgate("-C", copy, "recover", "--accept-loss")
    assert add(Store(workspace := WorkspaceDir.open(copy)), "a", drawn).version.name == "d3"
    status = reelgate_json("-C", copy, "status")
    assert (status["production"], status["warnings"]) == (None, [])
    assert Registry(workspace).read()["history"][:-1] == history


def test_with_a_remote_everything_comes_back_and_the_right_to_publish_is_taken_again(copy, tmp_path):
    Dvc(WorkspaceDir.open(copy)).run("remote", "add", "--default", "shared", str(tmp_path / "remote"))
    assert "replicas now serve v1" in reelgate("-C", copy, "push").stderr
    subprocess.run(["git", "clean", "-xfdq"], cwd=copy, check=True)
    assert "All is whole. Production: v1" in reelgate("-C", copy, "recover").stdout
    assert not reelgate_json("-C", copy, "status")["publishes"]
    reelgate("-C", copy, "push", "--take-over")
    status = reelgate_json("-C", copy, "status")
    assert (status["publishes"], status["warnings"]) == (True, [])


def test_two_promotions_at_once_make_one_decision(copy):
    registry = Registry(WorkspaceDir.open(copy))
    version, before = variant(registry.workspace, threshold=0.51), len(registry.read()["history"])
    registry.workspace.params.write_text("gate: {auc_margin: 0.3}")
    command = [*REELGATE, "-C", copy, "promote", version]
    racing = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in racing] == [0, 0]
    assert [event["event"] for event in registry.read()["history"][before:]] == ["gate", "promote"]
