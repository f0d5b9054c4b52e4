import contextlib
import http.client
import json

import numpy as np
import pytest

from gazesmith.server.jobs import MAX_JOBS
from gazesmith_blender.connection import client, session
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.protocol import transport, wire
from gazesmith_blender.protocol.performance import PROTOCOL_VERSION
from support.shots import glance


@pytest.fixture
def ask(server):
    def ask(method, route, body=None, headers=()):
        headers = {"Authorization": f"Bearer {server.token}", **dict(headers)}
        with contextlib.closing(http.client.HTTPConnection(transport.HOST, server.port)) as link:
            link.request(method, route, body, {k: v for k, v in headers.items() if v is not None})
            response = link.getresponse()
            return response.status, json.loads(response.read() or "null")

    return ask


def test_a_shot_comes_back_performed_and_the_same_for_the_same_seed(server):
    first, again, other = (session.perform(glance(style="faithful", seed=s)) for s in (1, 1, 2))
    assert np.median(first.eyes_deg[:20, :, 0]) == pytest.approx(0, abs=1)
    assert np.median(first.eyes_deg[-20:, :, 0]) == pytest.approx(10, abs=1)
    assert first.made_by == session.greet().made_by != {}
    np.testing.assert_array_equal(first.eyes_deg, again.eyes_deg)
    assert not np.array_equal(first.eyes_deg, other.eyes_deg)


def test_the_handshake_lists_personas_and_styles(server):
    catalog = session.greet().catalog
    assert len(catalog.personas) >= 6
    assert {"natural", "faithful"} <= {style.name for style in catalog.styles}


@pytest.mark.parametrize(
    ("protocol", "advice"),
    [(PROTOCOL_VERSION - 1, "Update the add-on"), (PROTOCOL_VERSION + 1, "backend is too old")],
)
def test_the_handshake_says_which_side_to_update(server, monkeypatch, protocol, advice):
    monkeypatch.setattr(transport, "PROTOCOL_VERSION", protocol)
    with pytest.raises(AddonError, match=advice):
        session.greet()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": "rebound.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({wire.PROTOCOL_HEADER: "one"}, 400),
        ({"Content-Length": str(wire.MAX_REQUEST_BYTES + 1)}, 413),
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
@pytest.mark.parametrize("route", ["GET /v1/openapi.json", "POST /v1/performances"])
def test_the_guard_refuses_before_a_body_is_sent(ask, route, headers, status):
    code, reply = ask(*route.split(), headers=headers)
    assert code == status
    assert reply["error"].endswith(".")


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "complaint"),
    [
        ("POST", "/v1/performances", b"{", 422, "not valid JSON"),
        ("POST", "/v1/performances", wire.encode(glance(seed=-1)), 422, "seed"),
        ("POST", "/v1/profiles", b'{"recordings": []}', 422, "from 1 to"),
        ("POST", "/v1/profiles", b'{"path": "a.csv"}', 422, "unknown field"),
        ("GET", "/v1/jobs/none", None, 404, "no such job"),
        ("DELETE", "/v1/jobs/none", None, 404, "no such job"),
        ("GET", "/v1/jobs/none?wait_s=1000", None, 422, "wait_s"),
        ("GET", "/v2/hello", None, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(ask, method, route, body, status, complaint):
    code, reply = ask(method, route, body)
    assert code == status
    assert complaint in reply["error"]


def test_a_damaged_profile_fails_the_job_with_a_message(server):
    with pytest.raises(AddonError, match=r"(?i)profile") as failure:
        session.perform(glance(profile_json="{"))
    assert "Please report" not in str(failure.value)


@pytest.mark.parametrize("field", ["persona", "style"])
def test_a_name_is_never_opened_as_a_path(server, tmp_path, field):
    path = tmp_path / "mine.json"
    path.write_text("{}")
    messages = []
    for _ in ("with the file", "without it"):
        with pytest.raises(AddonError) as failure:
            session.perform(glance(**{field: str(path)}))
        messages.append(str(failure.value))
        path.unlink(missing_ok=True)
    assert messages[0] == messages[1]


def test_a_recordings_name_is_only_a_label(server, tmp_path):
    recording = wire.Recording(str(tmp_path / "reader.csv"), b"nothing here")
    with pytest.raises(AddonError, match=r"reader\.csv") as failure:
        client.make_profile(server, [recording], lambda fraction: None)
    assert str(tmp_path) not in str(failure.value)
    assert not list(tmp_path.iterdir())


def test_the_queue_is_bounded_and_deleting_frees_it(ask):
    body = wire.encode(glance(0.1))
    jobs = [ask("POST", "/v1/performances", body) for _ in range(MAX_JOBS + 1)]
    assert [status for status, _ in jobs] == [202] * MAX_JOBS + [429]
    for _, job in jobs[:-1]:
        assert ask("DELETE", f"/v1/jobs/{job['id']}")[0] == 204
    assert len(session.perform(glance(0.1)).time_s) == 3


def test_cancelled_jobs_leave_nothing_in_the_queue(server):
    def cancel(fraction):
        raise InterruptedError

    for _ in range(MAX_JOBS + 1):
        with pytest.raises(InterruptedError):
            session.perform(glance(0.1), cancel)
    assert len(session.perform(glance(0.1)).time_s) == 3


def test_proxy_settings_are_ignored(server, monkeypatch):
    # The proxy is this same server, which has no route for the absolute address a proxy is sent.
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://{transport.HOST}:{server.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert transport.hello(server).instance == server.instance


def test_openapi_describes_every_route_and_field(ask):
    paths = ask("GET", "/v1/openapi.json")[1]["paths"]
    routes = (
        "hello",
        "performances",
        "profiles",
        "curves",
        "faces",
        "speeches",
        "eyes",
        "colors",
        "thumbnails",
        "anonymizations",
        "jobs/{job_id}",
    )
    assert set(paths) == {f"/v1/{route}" for route in routes}
    shot = paths["/v1/performances"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(shot["properties"]) == set(json.loads(wire.encode(glance())))
    assert shot["required"] == ["time_s", "eyes_deg", "key_time_s", "fps"]
