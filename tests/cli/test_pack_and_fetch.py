"""One lab packs its runs, and another fetches them from a server on the loopback address."""

import io
import json
import re
import shutil
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from builders import table
from hypothesis import given
from hypothesis import strategies as st
from plugin_texts import PLUGIN
from typer.testing import CliRunner

import rl_regimes
from rl_regimes.api import packs as sharing
from rl_regimes.api import registration
from rl_regimes.cli import app
from rl_regimes.readers.references import pack_archives, packs
from rl_regimes.readers.submissions.contents import submission_hash


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/breaks-off":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()
        return self.wfile.write(b"PK")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Three seeds of a constant policy on CartPole: real episodes, made quickly."""
    folder = tmp_path_factory.mktemp("lab")
    plugin = table(folder, PLUGIN, "packed_pusher.py")
    words = f"run --plugin {plugin} --algorithm pusher --regime control-low --task cartpole --seeds 3 --jobs 1"
    assert CliRunner().invoke(app, [*words.split(), "--out", str(folder / "runs")]).exit_code == 0
    registration.registry.cache_clear()
    return folder / "runs"


@pytest.fixture
def lab(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return Path(shutil.copytree(trained, "my-lab"))


@pytest.fixture
def url(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def digest(lab, regimes):
    done = regimes("pack", lab, "--jobs", 1)
    assert (done.exit_code, "Replayed 60 of 60" in done.stdout) == (0, True), done.output
    return re.search("--sha256 ([0-9a-f]{64})", done.stdout)[1]


def cached():
    return sorted(path.name for path in packs.cache_folder().glob("*"))


def rezipped(change):
    with zipfile.ZipFile("my-lab.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("my-lab.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in change(files).items():
            archive.writestr(name, content)


def test_a_pack_goes_from_one_lab_to_another(regimes, lab, url, digest, monkeypatch):
    assert digest == regimes("hash", lab).stdout.strip()
    assert not any("work/" in name for name in zipfile.ZipFile("my-lab.zip").namelist())
    shutil.rmtree(lab)
    Path("paper").mkdir()
    table(Path("paper"), "algorithm,task,seed,score,regime\nmine,CartPole-v1,0,30,control-low\n")
    pin = f'references = [{{ sha256 = "{digest}" }}]'
    manifest = f'protocol = "1.0"\nscores = ["scores.csv"]\n{pin}\n[algorithms.pusher]'
    table(Path("paper"), manifest, "submission.toml")
    assert rl_regimes.load("paper").algorithms == ["mine"]

    done = regimes("fetch", f"{url}/my-lab.zip", "--sha256", digest.upper())
    assert (done.exit_code, "--reference my-lab" in done.stdout, cached()) == (0, True, [digest])

    monkeypatch.setattr(socket, "socket", None)  # Nothing more may reach the network, not even a second fetch.
    assert regimes("fetch", f"{url}/my-lab.zip", "--sha256", digest).exit_code == 0
    assert [each.reference for each in rl_regimes.load("paper").results] == [None, *["my-lab"] * 3]
    assert len(rl_regimes.load("my-lab").results) == 3
    assert re.search("my-lab +control-low +pusher", regimes("list", "references").stdout)
    table(Path("paper"), manifest.replace(pin, 'references = ["my-lab"]'), "submission.toml")
    assert f'write {{ sha256 = "{digest}" }}' in regimes("check", "paper").stderr


def test_fetching_again_mends_an_edited_pack(regimes, lab, url, digest):
    shutil.rmtree(lab)
    regimes("fetch", f"{url}/my-lab.zip", "--sha256", digest)
    next(packs.cache_folder().glob("*/*/runs/*.json")).unlink()
    assert "run `regimes fetch` for this pack again" in regimes("check", "my-lab").stderr
    regimes("fetch", f"{url}/my-lab.zip", "--sha256", digest)
    assert len(rl_regimes.load("my-lab").results) == 3


def test_the_same_runs_give_the_same_archive(regimes, lab, digest):
    (lab / "submission.toml").touch()
    regimes("pack", lab, "--out", "again.zip", "--jobs", 1)
    assert Path("again.zip").read_bytes() == Path("my-lab.zip").read_bytes()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda files: files | {"my-lab/submission.toml": files["my-lab/submission.toml"] + b"#"}, "Nothing was kept"),
        (lambda files: dict(list(files.items())[:-1]), "Nothing was kept"),
        (lambda files: files | {"my-lab/../../../escaped": b""}, "outside the pack's folder"),
        (lambda files: files | {f"{Path.cwd()}/escaped": b""}, "outside the pack's folder"),
        (lambda files: files | {"my-lab/..\\escaped": b""}, "outside the pack's folder"),
        (lambda files: files | {"my-lab/runs": b""}, "two entries named 'runs'"),
        (lambda files: files | {"other/notes": b""}, "not one folder"),
        (lambda files: {}, "not one folder"),
        (lambda files: files | {"my-lab/zeros": bytes(2**21)}, "the limit is 1 MB"),
        (
            lambda files: {name.replace("my-lab", "core-control"): each for name, each in files.items()},
            "ships a different reference of that name",
        ),
        (lambda files: {name.replace("my-lab", "My Lab"): each for name, each in files.items()}, "not a valid name"),
    ],
)
def test_a_bad_archive_leaves_nothing(regimes, url, digest, monkeypatch, change, words):
    monkeypatch.setattr(pack_archives, "MAX_PACK_MEGABYTES", 1)
    rezipped(change)
    done = regimes("fetch", f"{url}/my-lab.zip", "--sha256", digest)
    assert (done.exit_code, words in done.stderr, cached()) == (2, True, []), done.stderr
    assert list(Path().rglob("*escaped")) == []


@pytest.mark.parametrize(
    ("address", "sha256", "words"),
    [
        ("{}/my-lab.zip", "0" * 64, f"not {'0' * 64}"),
        ("{}/my-lab.zip", "abc", "not 64 hexadecimal digits"),
        ("{}/absent.zip", None, "the download failed: 404"),
        ("{}/breaks-off", None, "the download failed"),
        ("{}/half.zip", None, "not a whole zip archive"),
        ("{}/half.zip", None, "damaged"),
        ("{}/", None, "not to a web page"),
        ("{}/large.zip", None, "over the limit of 1 MB"),
        ("my-lab.zip", None, "starts with https://"),
    ],
)
def test_a_bad_download_leaves_nothing(regimes, url, digest, monkeypatch, address, sha256, words):
    monkeypatch.setattr(sharing, "MAX_PACK_MEGABYTES", 1)
    Path("half.zip").write_bytes(Path("my-lab.zip").read_bytes()[:2000])
    Path("large.zip").write_bytes(bytes(2**21))
    done = regimes("fetch", address.format(url), "--sha256", sha256 or digest)
    assert (done.exit_code, words in done.stderr, cached()) == (2, True, []), done.stderr


@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_an_archive_with_any_byte_changed_is_refused_or_gives_the_same_runs(trained, tmp_path_factory, place, byte):
    pack_archives.write_archive(trained, "lab", written := io.BytesIO())
    content = bytearray(written.getvalue())
    content[int(place * len(content))] = byte
    (file := tmp_path_factory.mktemp("damaged") / "lab.zip").write_bytes(content)
    try:
        found = submission_hash(pack_archives.unpack_archive(file, file.with_name("out"), "lab.zip"))
    except rl_regimes.InputError:
        return
    assert found == submission_hash(trained)


def test_runs_that_do_not_replay_are_not_packed(regimes, lab):
    run = json.loads((path := next(lab.glob("runs/*.json"))).read_text())
    run["evaluations"][-1]["episodes"][-1]["score"] += 1
    path.write_text(json.dumps(run))
    done = regimes("pack", lab, "--jobs", 1)
    assert (done.exit_code, "must first pass INT010" in done.stderr, Path("my-lab.zip").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("line", "flags", "words"),
    [
        ("", ["--name", "My Lab"], "not a valid name"),
        ("", ["--name", "core-control"], "ships a reference named core-control"),
        ("", ["--out", "my-lab/scores.csv"], "already exists"),
        ('scores = ["scores.csv"]', [], "come from a table"),
        ('references = ["core-control"]', [], "remove `references`"),
    ],
)
def test_what_cannot_be_packed(regimes, lab, line, flags, words):
    scores = table(lab, "algorithm,task,score\ndqn,CartPole-v1,30\n")
    (lab / "submission.toml").write_text(f"{line}\n{(lab / 'submission.toml').read_text()}")
    done = regimes("pack", lab, *flags)
    assert (done.exit_code, words in done.stderr) == (2, True), done.output
    assert (list(Path().glob("*.zip")), scores.read_text()[:9]) == ([], "algorithm")
