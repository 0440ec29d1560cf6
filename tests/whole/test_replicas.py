"""Two replicas of one published registry, each with a disk of its own, as behind a load balancer."""

import json
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from reelgate.components.common.files import file_hash
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.takedowns import Takedown, Takedowns
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import model_name
from reelgate.serving.shared_jobs import SharedJobStore
from reelgate.serving.uploads import Upload
from tests.support.servers import served, wait_for
from tests.support.toy import HANGS, broken_decoder


@pytest.fixture(scope="module")
def replicas(demo, tmp_path_factory):
    folder, registry = tmp_path_factory.mktemp("replicas"), Registry(WorkspaceDir(demo.root))
    shutil.copytree(registry.folder("v1"), folder / "remote" / model_name(registry.read(), "v1"))
    shutil.copy(registry.file, folder / "remote")
    (folder / "params.yaml").write_text("serving: {workers: 1, jobs: 2}")

    def start(stack, name, **variables):
        command = ["-C", folder, "serve", "--follow", folder / "remote"]
        url, _ = stack.enter_context(served(*command, REELGATE_HOME=str(folder / name), **variables))
        return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

    with ExitStack() as first, ExitStack() as second:
        a, b = start(first, "a", **broken_decoder(folder)), start(second, "b")
        yield SimpleNamespace(a=a, b=b, folder=folder, stop_a=first.close, start_a=lambda: start(first, "a"))


def submit(replica, content, query=""):
    return replica.post(f"/jobs{query}", files={"file": content}).raise_for_status().headers["location"]


def result(replica, job):
    return wait_for(lambda: replica.get(job).raise_for_status().json()["result"], 60)


def test_either_replica_answers_for_a_job_and_no_picture_reaches_the_remote(replicas, drawn):
    a, b = replicas.a, replicas.b
    jobs = [submit(a, (drawn / "fake/000.mp4").read_bytes(), "?preview=true")]
    jobs += [submit(b, (drawn / "real/000.mp4").read_bytes())]
    assert [result(b, jobs[0])["verdict"], result(a, jobs[1])["verdict"]] == ["fake", "real"]
    assert a.get("/jobs").json() == b.get("/jobs").json()
    assert [f"/jobs/{job['id']}" for job in a.get("/jobs").json()] == jobs[::-1]
    assert b.get(f"{jobs[0]}/report").text == a.get(f"{jobs[0]}/report").raise_for_status().text
    assert not [file for file in replicas.folder.glob("remote/jobs/*") if b"data:image" in file.read_bytes()]
    assert result(a, jobs[0])["preview"]["frames"]

    assert [a.delete(job).status_code for job in jobs] == [204, 204]
    wait_for(lambda: {replica.get(job).status_code for replica in (a, b) for job in jobs} == {404}, 60)


def test_the_other_replica_cancels_a_job_that_hangs(replicas, drawn):
    a, b = replicas.a, replicas.b
    stuck, waiting = submit(a, bytes(HANGS)), submit(a, (drawn / "real/001.mp4").read_bytes())
    assert a.post("/jobs", files={"file": b"a third"}).status_code == 429
    wait_for(lambda: b.get(stuck).json()["status"] == "running", 60)
    assert b.get(waiting).json()["status"] == "waiting"
    b.delete(stuck).raise_for_status()
    assert result(b, waiting)["verdict"] == "real"
    assert [replica.get(stuck).status_code for replica in (a, b)] == [404, 404]


def test_jobs_outlive_a_restart_and_a_takedown_erases_them(replicas, drawn):
    a, b = replicas.a, replicas.b
    result(b, done := submit(a, (drawn / "real/002.mp4").read_bytes()))
    result(b, purged := submit(a, (drawn / "real/003.mp4").read_bytes()))
    jobs = [done, submit(a, bytes(HANGS)), submit(a, (drawn / "fake/002.mp4").read_bytes())]
    wait_for(lambda: a.get(jobs[1]).json()["status"] == "running", 60)
    replicas.stop_a()
    assert result(b, done)["verdict"] == "real"

    Takedowns([Takedown("", [file_hash(drawn / "real/003.mp4")])]).write(replicas.folder / "remote")
    a = replicas.start_a()
    assert [result(b, job).get("verdict") for job in jobs] == ["real", None, "fake"]
    wait_for(lambda: [replica.get(purged).status_code for replica in (a, b)] == [404, 404], 60)
    assert {path.suffix for path in replicas.folder.glob("a/traffic/checks/*")} == {".json"}


def test_a_job_is_sent_once_the_remote_is_back_and_fails_if_its_replica_is_gone(tmp_path):
    (remote := tmp_path / "remote").write_text("a file, where a folder should be")
    a, b = (SharedJobStore(WorkspaceDir(tmp_path / name), lambda: Remote(str(remote))) for name in "ab")
    (tmp_path / "1234").write_bytes(b"footage")
    job = a.create(Upload(tmp_path / "1234", "a.mp4", "abcd"), explain=False, preview=False)
    assert a.recent(5) == [a.get("1234")] == [job]
    remote.unlink()
    a.sync()
    assert b.get("1234")["status"] == "waiting"

    record = json.loads((remote / "jobs/1234").read_text())
    (remote / "jobs/1234").write_text(json.dumps(record | {"sent": record["sent"] - 301}))
    assert "Submit the file again" in b.get("1234")["result"]["error"]
