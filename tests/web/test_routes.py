"""The local page, without a browser. The expected figures are those of the command line."""

import io
import json
import queue
import re
import signal
import threading
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from flask import template_rendered
from werkzeug.test import Client
from werkzeug.wrappers import Response

from gtheory.analyses.result import _RENDERERS
from gtheory.cli.main import main
from gtheory.core import progress
from gtheory.render.document import Document, Paragraph
from gtheory.web import routes, states
from gtheory.web.server import guarded, serving
from tests.helpers import case, misread

# Synthetic: three coders give twelve items one of two labels.
VOTES = ["aaa", "aab", "bbb", "bbb", "aaa", "abb", "bbb", "aaa", "aaa", "bba", "bbb", "aaa"]
LABELS = "item,coder,label\n" + "".join(
    f"i{item},{coder},{label}\n"
    for item, votes in enumerate(VOTES)
    for coder, label in zip(("ann", "ben", "cy"), votes, strict=True)
)
STUDY = 'version = 1\ndata = {!r}\n[agreement]\nitem = "item"\ncoder = "coder"\nlabel = "label"\n'


class Visitor:
    """Follows the page's redirects, and keeps the address and the template's variables."""

    def __init__(self, app):
        self.app = app
        self.client = app.test_client()
        template_rendered.connect(self._keep, app)

    def _keep(self, _, template, context):
        self.page = context | {"template": template.name}

    def get(self, address):
        return self.client.get(address, follow_redirects=True)

    def post(self, action, **fields):
        response = self.client.post(
            action if "/" in action else self.state + action, data=fields, follow_redirects=True
        )
        if state := re.match(r"/s/\w+/", response.request.path):
            self.state = state[0]
        return response

    def upload(self, files, action="/upload"):
        return self.post(action, files=[(io.BytesIO(text.encode()), name) for name, text in files.items()])

    def download(self, name):
        return self.get(f"{self.state}download/{name}").text

    @property
    def roles(self):
        return {column.name: column.role for column in self.page["columns"]}


@pytest.fixture
def visitor(tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "_PATIENCE", None)
    (tmp_path / "uploads").mkdir()
    return Visitor(routes.create_app(states.States(tmp_path / "uploads")))


def command(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_page_and_its_downloads_give_what_the_command_line_gives(visitor, tmp_path, monkeypatch):
    monkeypatch.setitem(_RENDERERS, "html", lambda _: "")  # the charts are slow to draw
    data = tmp_path / "votes.csv"
    data.write_text(LABELS)
    visitor.upload({"votes.csv": LABELS})
    plain = visitor.state
    visitor.post("what-if", **{"size-coder": "5", "leave_out": ["", "cy"]})
    flags = ["--exclude", "coder=cy"]
    uses = json.loads(command("report", data, *flags, "--n", "coder=5", "--format", "json"))["results"]["uses"]
    shown = [effect.after for effect in visitor.page["effects"]]
    assert shown[: len(uses)] == [f"{use['verdict']} ({use['estimate']:.2f})" for use in uses]
    assert visitor.download("final.csv").splitlines() == command("labels", data, *flags, "--format", "csv").splitlines()
    (tmp_path / "study.toml").write_text(visitor.download("study.toml"))
    assert json.loads(command("run", tmp_path / "study.toml", "--format", "json"))["results"]["uses"] == uses

    visitor.get(f"{plain}report")  # Back, or another tab
    assert not visitor.page["chosen"] and not visitor.page["effects"]
    visitor.post("what-if", target="most", **{"size-coder": "4"})
    assert "is not a number" in visitor.page["error"]
    assert [control["value"] for control in visitor.page["controls"]][:2] == ["4", "most"]


def test_a_shared_report_states_its_changes_and_hides_the_names(visitor, monkeypatch):
    monkeypatch.setitem(_RENDERERS, "html", _RENDERERS["markdown"])  # the charts are slow to draw
    visitor.upload({"votes.csv": LABELS.replace("ann", "Annika").replace("cy", "Cyrus")})
    visitor.post("share", anonymise="on")
    visitor.post("what-if", **{"size-coder": "5", "leave_out": "Cyrus"})
    shared = visitor.get(f"{visitor.state}document").text
    assert "what-if changes. Number of coders for each item: 5. Some answers were left out" in shared
    assert "Annika" not in shared and "Cyrus" not in shared
    assert "Annika" in visitor.download("key.csv")
    assert "i11" in visitor.download("final.csv")
    visitor.post("share")
    assert "Annika" in visitor.get(f"{visitor.state}document").text
    visitor.post("what-if", **{"size-coder": "0"})
    assert visitor.page["error"].startswith('"Number of coders for each item" is 0')


def test_a_download_brings_its_warnings(visitor, monkeypatch):
    monkeypatch.setitem(_RENDERERS, "html", lambda _: "")
    visitor.upload({"votes.csv": LABELS.replace("i1,", "=i1,")})
    warned = json.loads(visitor.get(f"{visitor.state}download/final.csv").headers["Gtheory-Warnings"])
    assert any("apostrophe" in warning for warning in warned)


def test_a_command_in_a_sentence_is_set_as_code():
    assert "See <code>gtheory plan</code>." in _RENDERERS["html"](Document("", [Paragraph("See `gtheory plan`.")], ()))


def test_files_of_different_kinds_are_named(visitor):
    visitor.upload({"ann.eaf": '<?xml version="1.0"?><ANNOTATION_DOCUMENT/>', "votes.csv": LABELS})
    assert 'different kinds: "ann.eaf" and "votes.csv"' in visitor.page["error"]


def test_a_question_is_asked_answered_and_kept_through_a_bad_file(visitor):
    text = misread("class_codes.csv").read_text()
    visitor.upload({"codes.csv": text})
    (question,) = visitor.page["questions"]
    assert len(question["answers"]) > 1
    visitor.post("choose", **{"answer-0": "0"})
    (choice,) = visitor.page["chosen"]
    assert not visitor.page["questions"]
    visitor.upload({"codes.xlsx": "not a workbook"}, "files")
    assert visitor.page["error"].startswith("codes.xlsx") and visitor.page["chosen"] == (choice,)
    visitor.upload({"codes.csv": text}, "files")
    assert not visitor.page["error"] and not visitor.page["questions"]
    visitor.post("undo", key=choice.key)
    assert visitor.page["questions"] == [question]


def test_roles_can_be_corrected(visitor):
    visitor.upload({"wide.csv": case("wide_without_ids").read_text()})
    assert set(visitor.roles.values()) == {"wide:coder"}
    visitor.post("choose", **{"role-2": "score"})
    assert "the same role" in visitor.page["error"] and visitor.roles["c3"] == "score"
    visitor.post("choose", **{"role-2": "unused"})
    assert visitor.roles["c3"] == "unused" and "4 items and 2 coders" in visitor.page["statement"]

    visitor.upload({"long.csv": LABELS.replace("item,coder", "coder,item")})
    visitor.post("choose", **{"role-0": "item", "role-1": "coder"})
    assert visitor.roles == {"coder": "item", "item": "coder", "label": "label"}


def test_an_uploaded_study_file_reads_and_writes_no_path(visitor, tmp_path):
    outside = tmp_path / "outside.csv"
    outside.write_text(LABELS)
    for path in (outside.as_posix(), "../../outside.csv"):
        visitor.upload({"study.toml": STUDY.format(path)})
        assert 'needs "outside.csv"' in visitor.page["error"]
        assert visitor.get(f"{visitor.state}document").status_code == 400
    gold = STUDY.replace("agreement", "labels").format("in.csv") + f"gold = {outside.as_posix()!r}\n"
    visitor.upload({"study.toml": gold, "in.csv": LABELS})
    assert 'needs "outside.csv"' in visitor.page["error"]
    plan = '[plan]\nobject = "item"\ntarget = 0.8\ncost = { label = 1 }\nassignments = "../../sheet.csv"\n'
    visitor.upload({"study.toml": 'version = 1\nexample = "pilot"\ndesign = "item x coder"\nscore = "score"\n' + plan})
    assert "writes no files" in visitor.page["error"]

    visitor.upload({"study.toml": STUDY.format(outside.as_posix()), "outside.csv": LABELS.replace("ann", "uploaded")})
    assert "uploaded" in visitor.get(f"{visitor.state}document").text
    assert 'data = "outside.csv"' in visitor.download("study.toml")


def test_uploads_stay_in_their_folder_and_within_the_limit(visitor, tmp_path):
    visitor.upload({"../../up.csv": LABELS})
    assert [path.parent.parent.name for path in tmp_path.rglob("up.csv")] == ["uploads"]
    assert visitor.upload({"a.csv": LABELS, "A.csv": LABELS}).status_code == 400
    visitor.app.config["MAX_CONTENT_LENGTH"] = 100
    assert visitor.upload({"a.csv": LABELS}).status_code == 413
    assert "200 MB" in visitor.page["error"]
    assert visitor.get("/s/unknown/").status_code == 404


def test_long_work_shows_its_progress(visitor, monkeypatch):
    announced, release = threading.Event(), threading.Event()

    def slow(_):
        progress.announce("step 3")
        announced.set()
        release.wait(10)
        raise MemoryError

    monkeypatch.setattr(states, "_report_of", slow)
    visitor.upload({"votes.csv": LABELS})
    monkeypatch.setattr(routes, "_PATIENCE", 0)
    assert visitor.get(f"{visitor.state}report").status_code == 202
    announced.wait(10)
    assert visitor.get(f"{visitor.state}progress").json.items() >= {"done": False, "progress": "step 3"}.items()
    release.set()
    monkeypatch.setattr(routes, "_PATIENCE", None)
    visitor.get(f"{visitor.state}report")
    assert "not enough memory" in visitor.page["error"]
    assert visitor.get(f"{visitor.state}progress").json["done"]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/secret/", {}, 200),
        ("/secret/", {"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ("/", {}, 403),
        ("/secreté/", {}, 403),
        ("/static/page.css", {}, 403),
        ("/secret/", {"Host": "other.invalid:8000"}, 403),
        ("/secret/", {"Origin": "http://127.0.0.1:8001"}, 403),
        ("/secret/", {"Origin": "null"}, 403),
    ],
)
def test_the_token_the_host_and_the_origin_are_checked(path, headers, status):
    client = Client(guarded(Response("page"), "secret", 8000))  # it opens no socket
    assert client.post(path, headers={"Host": "127.0.0.1:8000"} | headers).status_code == status


def test_a_port_in_use_and_a_missing_file_are_errors(monkeypatch, tmp_path):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with serving() as address:
        result = CliRunner().invoke(main, ["open", "--no-browser", "--port", str(urlsplit(address).port)])
    assert result.exit_code == 2 and "is in use" in result.stderr
    result = CliRunner().invoke(main, ["open", "--no-browser", str(tmp_path / "none.csv")])
    assert result.exit_code == 1 and "There is no file" in result.stderr


def test_the_command_serves_a_named_file_and_deletes_its_copy(tmp_path, monkeypatch):
    data = tmp_path / "votes.csv"
    data.write_text(LABELS)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    addresses = queue.Queue()
    handlers = {}

    def visit_and_stop(_):
        address = urlsplit(addresses.get(timeout=10))
        assert address.hostname == "127.0.0.1"
        with closing(HTTPConnection(address.netloc, timeout=30)) as connection:
            connection.request("GET", address.path)
            assert "votes.csv" in connection.getresponse().read().decode()
        assert list(scratch.rglob("votes.csv"))
        handlers[signal.SIGTERM](signal.SIGTERM, None)

    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr("webbrowser.open", addresses.put)
    monkeypatch.setattr("gtheory.cli.page.time", SimpleNamespace(sleep=visit_and_stop))
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    assert command("open", data).startswith("http://127.0.0.1:")
    assert not list(scratch.iterdir()) and data.exists()


def test_a_study_files_title_is_anonymised_like_the_rest(visitor, monkeypatch):
    monkeypatch.setitem(_RENDERERS, "html", _RENDERERS["markdown"])  # the charts are slow to draw
    study = 'title = "How Annika did"\n' + STUDY.format("votes.csv")
    visitor.upload({"votes.csv": LABELS.replace("ann", "Annika"), "study.toml": study})
    assert "How Annika did" in visitor.get(f"{visitor.state}document").text
    visitor.post("share", anonymise="on")
    assert "Annika" not in visitor.get(f"{visitor.state}document").text
