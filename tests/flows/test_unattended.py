"""The parts of the scheduled jobs that need no model."""

import os
import re
import subprocess
import sys
import time

import psutil
import pytest
import requests
from apprise.plugins.google_chat import NotifyGoogleChat

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import write_json
from reelgate.components.common.lock import holder, locked
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.store import Store
from reelgate.components.operations import notifications
from reelgate.components.operations.clean import clean
from reelgate.components.operations.inbox import arrivals
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.params import ParamsFile
from reelgate.components.settings.plan import fingerprint
from reelgate.components.settings.sections import ScheduleSettings, read_settings
from tests.helpers import FACES, FLOW, add, reelgate, touch
from tests.support.servers import REELGATE, wait_for
from tests.support.toy import watch


def test_the_inbox_waits_for_a_copy_to_end(workspace):
    inbox = workspace.root / "inbox"
    touch(inbox, "new fakes/fake/a.mp4", "new fakes/.DS_Store", "new fakes/fake/._a.b.mp4", "Hold-outs/b/real/a.mp4")
    touch(inbox, "rsync/fake/.a.mp4.Xy12Ab", "browser/a.mp4.crdownload", "loose.mp4", ".hidden/a.mp4")
    os.utime(inbox / "new fakes/fake/a.mp4", (0, 0))  # as cp -p leaves it

    def ready(seconds):
        return [
            (a.name, a.role) for a in arrivals(workspace, ScheduleSettings(settle_seconds=seconds)) if not a.waiting
        ]

    assert ready(600) == []
    assert ready(0) == [("b", "holdout"), ("new-fakes", "train")]


def test_a_bad_dataset_is_reported_once_and_holds_up_no_other(workspace, drawn):
    workspace.params.write_text("schedule: {settle_seconds: 0}")
    touch(workspace.root / "inbox", "a/unlabelled.mp4")
    (workspace.root / "inbox/b").symlink_to(drawn / "fake")
    for _ in range(2):
        watch(workspace, read_settings(workspace))
    failure, arrival = Registry(workspace).read()["history"]
    assert (failure["event"], "have no labels" in failure["reason"]) == ("failure", True)
    assert (arrival["dataset"], len(Store(workspace).current())) == ("b", 12)


def test_only_training_data_settings_and_the_policy_call_for_a_retrain(store, drawn):
    def now(settings=""):
        store.workspace.params.write_text(f"detectors: durall\n{settings}")
        return fingerprint(store.workspace, ParamsFile(store.workspace.params).params())

    add(store, "a", drawn, include=["*/00[0-4].mp4"])
    first = now()
    add(store, "b", drawn, "holdout", include=["*/011.mp4"])
    assert now("schedule: {retrain: off}\noperating_point: {share_of_fakes: 2%}\nsweep: {address: 'a:1'}") == first
    others = {now("seed: 1"), now("gate: {auc_margin: 0}"), now("operating_point: {false_positive_rate: 1%}")}
    store.relabel(store.current()[0].id, "real")
    assert len({first, now(), *others}) == 5


def test_what_a_webhook_missed_comes_with_the_next_run(workspace, webhook):
    registry = Registry(workspace)
    registry.record("failure", None, "before its time")
    workspace.params.write_text(f"notify: {{webhook: '{webhook.url}', mute: Rollback}}")
    notifications.subscribe(workspace)
    registry.record("failure", None, "<!channel> & co")
    registry.record("rollback", "v1", "", replaced="v2")
    webhook.status = 500
    notifications.deliver(workspace)
    assert (notifications.undelivered(workspace), webhook.received) == (1, [])

    webhook.status = 200
    workspace.params.write_text("notify: [")  # a mistake here must not silence the report of it
    for _ in range(2):
        notifications.deliver(workspace)
    assert [(m["event"], m["message"], m["text"]) for m in webhook.received] == [
        ("failure", "<!channel> & co", "reelgate, ws: &lt;!channel&gt; &amp; co")
    ]


def test_teams_and_google_chat_each_get_their_own_format_and_a_message_stays_text(workspace, webhook, monkeypatch):
    # Both plug-ins insist on HTTPS, and Google's on its own host.
    post = requests.post
    monkeypatch.setattr(requests, "post", lambda url, **rest: post(url.replace("https:", "http:"), **rest))
    monkeypatch.setattr(NotifyGoogleChat, "notify_url", webhook.url)
    workspace.params.write_text(f"notify: {{urls: 'workflows://127.0.0.1:{webhook.server_port}/flow/signature'}}")
    monkeypatch.setenv("REELGATE_NOTIFY_URLS", "gchat://space/key/token")
    notifications.subscribe(workspace)
    Registry(workspace).record("failure", None, "<at>all</at> <users/all> [a](b) a_b_c.mp4")
    notifications.deliver(workspace)
    teams, chat = webhook.received
    assert teams["attachments"][0]["contentType"] == "application/vnd.microsoft.card.adaptive"
    title, body = (block["text"] for block in teams["attachments"][0]["content"]["body"])
    assert (title, list(chat)) == ("reelgate, ws: failure", ["text"])
    assert ("<" in body + chat["text"], r"\[a\]" in body, "users/all" in chat["text"]) == (False, True, True)


def test_a_secret_address_is_neither_shown_nor_stored(workspace, webhook, monkeypatch, capfd, caplog):
    caplog.set_level("DEBUG", "apprise")
    monkeypatch.setenv("REELGATE_NOTIFY_URLS", f"json://127.0.0.1:{webhook.server_port}/s3cret\nnothing://s3cret")
    notifications.subscribe(workspace)
    Registry(workspace).record("failure", None, "it broke")
    for webhook.status in (500, 200):
        notifications.deliver(workspace)
    assert [message["message"] for message in webhook.received] == ["it broke"]
    told = re.sub(r"127.0.0.1 - - .*", "", capfd.readouterr().err)  # less the test server's own log
    assert "address 1 of REELGATE_NOTIFY_URLS (the service refused" in told
    assert "address 2 of REELGATE_NOTIFY_URLS (it is no address that Apprise knows" in told
    stored = [file.read_text("latin-1") for file in workspace.root.rglob("*") if file.is_file()]
    assert "s3cret" not in "".join([told, caplog.text, *stored])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("schedule: {retrain: weekly}", "schedule.retrain: 'weekly' is not a cron time"),
        ("schedule:\n  retrain: */5 * * * *", "Put quotes around"),
        ("schedule: {timezone: Paris}", "like Europe/Paris"),
        ("schedule: {work_pool: gpu}", "Set PREFECT_API_URL"),
        ("operating_point: {false_positive_rate: 5}", "should be less than 1"),
        ("notify: {webhook: hooks}", "notify.webhook"),
    ],
)
def test_mistaken_settings(workspace, text, message):
    workspace.params.write_text(text)
    assert message in reelgate("-C", workspace.root, "schedule", status=1).stderr


HOLDER = """
import subprocess, sys, time
from pathlib import Path
from reelgate.components.common.lock import locked
from reelgate.components.common.workspace import WorkspaceDir

with locked(WorkspaceDir(Path(sys.argv[1])), "retrain"):
    print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)
    time.sleep(600)
"""


def test_a_second_run_names_the_first_and_a_killed_one_leaves_nothing_in_the_way(workspace):
    with subprocess.Popen([sys.executable, "-c", HOLDER, workspace.root], stdout=subprocess.PIPE) as first:
        child = psutil.Process(int(first.stdout.readline()))
        with pytest.raises(ReelgateError, match=rf"retrain, by .* \(process {first.pid}\)"), locked(workspace, "b"):
            pass
        touch(workspace.root, ".dvc/tmp/rwlock", ".git/index.lock")
        first.kill()
    wait_for(lambda: not child.is_running() or child.status() == "zombie", 60)
    assert holder(workspace) is None
    with locked(workspace, "b", wait=True):
        assert not [*workspace.root.glob(".git/*.lock"), *workspace.root.glob(".dvc/tmp/rwlock")]


def test_a_typed_command_can_wait_its_turn(workspace):
    with locked(workspace, "retrain"):
        assert "add --wait" in reelgate("-C", workspace.root, "clean", status=1).stderr
        waiting = subprocess.Popen([*REELGATE, "-C", workspace.root, "clean", "--wait"], stderr=subprocess.PIPE)
        assert waiting.stderr.readline().endswith(b"Waiting.\n")
    waiting.communicate()
    assert waiting.returncode == 0


def test_cleaning_spares_what_models_and_the_last_sweep_use(workspace):
    registry, clips = Registry(workspace), ClipCache(workspace)
    write_json(registry.folder("v1") / "model.json", {"streams": {"s": {"input": FACES.model_dump()}}})
    write_json(workspace.pipeline / "sweep/trials.json", [{"folder": "used"}])
    registry.record("promote", "v1", "")
    kept = [clips.folder(FACES), workspace.cache / "trials/used", registry.folder("v1"), workspace.videos]
    old = [
        clips.folder(FLOW),
        workspace.cache / "trials/old",
        workspace.cache / "features/a",
        workspace.videos / ".partial-1",
    ]
    for folder in [*old, *kept]:
        touch(folder, "file")
        os.utime(folder, (time.time() - 40 * 86_400,) * 2)
    touch(young := workspace.cache / "trials/young", "file")

    assert sum(clean(workspace, 30, dry_run=True).values()) == 4 * len(old)
    assert all(folder.exists() for folder in old)
    clean(workspace, 30)
    assert [folder.exists() for folder in [*kept, young, *old]] == [True] * 5 + [False] * 4
