import hashlib
import pickle
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from dgaze_st.core.errors import UserError
from dgaze_st.vision import dlib_finder, face_models
from dgaze_st.vision.face_models import DLIB_DETECTOR, face_model, face_model_of, find_face_model, unpack_mesh


@pytest.fixture
def real_files():
    return face_model("mesh").files


@pytest.fixture
def google(real_files, tmp_path, monkeypatch):
    """A machine with an empty cache, and a server on loopback in Google's place. It answers from its `files`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = server.files.get(self.path[1:])
            self.send_response(403 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def do_CONNECT(self):
            self.send_error(403)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.address = (
        {path.name: path.read_bytes() for path in real_files},
        f"127.0.0.1:{server.server_port}",
    )
    files = tuple(replace(each, url=f"http://{server.address}/{each.name}") for each in face_models.MESH_FILES)
    monkeypatch.setattr(face_models, "MESH_FILES", files)
    monkeypatch.setattr(face_models, "_cache", lambda: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_the_mesh_is_downloaded_once(google, real_files):
    assert find_face_model("mesh") is None
    model = face_model("mesh")
    google.files.clear()
    assert face_model("mesh") == model == pickle.loads(pickle.dumps(model))
    assert [path.read_bytes() for path in model.files] == [path.read_bytes() for path in real_files]


@pytest.mark.parametrize("fault", ["refused", "other bytes", "proxy"])
def test_a_failed_download_names_both_other_ways(google, monkeypatch, tmp_path, fault):
    google.files = {name: b"<html>Please log in</html>" for name in google.files if fault == "other bytes"}
    if fault == "proxy":
        secure = tuple(replace(each, url=each.url.replace("http", "https")) for each in face_models.MESH_FILES)
        monkeypatch.setattr(face_models, "MESH_FILES", secure)
        monkeypatch.setenv("https_proxy", f"http://{google.address}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
    with pytest.raises(UserError, match=r"^[^\n]*make models[^\n]*--models\.$") as raised:
        face_model("mesh")
    assert ("ProxyError" in str(raised.value)) == (fault == "proxy")
    assert not list((tmp_path / "cache").glob("*.tflite"))


def test_a_folder_serves_in_place_of_the_download_if_its_files_are_googles(google, real_files, tmp_path):
    google.files.clear()
    copies = [shutil.copy(path, tmp_path) for path in real_files]
    assert list(map(str, face_model("mesh", tmp_path).files)) == copies
    (tmp_path / "iris_landmark.tflite").write_bytes(real_files[2].read_bytes()[:1000])
    with pytest.raises(UserError, match=r"iris_landmark\.tflite is cut short"):
        face_model("mesh", tmp_path)


def test_the_wheel_fills_the_same_cache(google, tmp_path):
    def wheel(files):
        with zipfile.ZipFile(tmp_path / "a.whl", "w") as archive:
            for name, content in files.items():
                archive.writestr(f"mediapipe/modules/some/{name}", content)
        return tmp_path / "a.whl"

    with pytest.raises(UserError, match="does not hold Google's face_landmark"):
        unpack_mesh(wheel(google.files | {"face_landmark.tflite": b"other"}))
    assert find_face_model("mesh") is None
    unpack_mesh(wheel(google.files))
    digests = [hashlib.sha256(path.read_bytes()).hexdigest()[:8] for path in find_face_model("mesh").files]
    assert digests == ["2c3728e6", "1055cb9d", "d1744d2a"]


def test_a_run_is_fed_by_the_face_model_that_it_records():
    mesh, dlib = face_model("mesh"), face_model("dlib")
    assert face_model_of({"landmarks": True}) == dlib  # As format version 1 has it.
    assert face_model_of({"landmarks": False}) == DLIB_DETECTOR
    assert face_model_of({"landmarks": True, "faces": mesh.record}) == mesh
    assert face_model_of({"landmarks": True, "faces": None}) is None
    with pytest.raises(UserError, match="other dlib weights"):
        face_model_of({"landmarks": True, "faces": {"name": "dlib", "digest": "0123"}})


def test_dlib_is_given_no_path_with_an_accent(tmp_path, monkeypatch):
    """On Windows it opens files by their narrow names, as this stand-in does."""
    path = tmp_path / "Jos\N{LATIN SMALL LETTER E WITH ACUTE}" / "model.dat"
    path.parent.mkdir()
    path.write_text("shapes")
    monkeypatch.setattr(dlib_finder.dlib, "shape_predictor", lambda name: name.isascii() and Path(name).read_text())
    assert dlib_finder._load_shapes(path) == "shapes"
