"""What the server refuses, and that it carries on."""

import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from daemons import ROOM
from helpers import wait_until, weir, write

TOKEN = "correct-horse-battery"


def exchange(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as peer:
        peer.sendall(request)
        return b"".join(iter(lambda: peer.recv(4096), b""))


def test_malformed_and_oversized_requests(serve):
    server = serve(ROOM)
    for method, path, body, code, reason in [
        ("PATCH", "params", "{", 400, "not JSON: line 1"),
        ("PATCH", "params", "[]", 400, "JSON object"),
        ("PATCH", "params", "{}", 400, "1 to 256 keys"),
        ("PATCH", "params", '{"gain.db": 1, "gain.db": 2}', 400, "duplicate"),
        ("PATCH", "params", '{"gain.db": 1e999}', 400, "overflow"),
        ("PATCH", "params", '{"gain.db": "1\\u0000"}', 400, "not JSON"),
        ("PATCH", "params", b'{"\xff": 1}', 400, "not JSON"),
        ("PATCH", "params", "[" * 100000, 400, "nested more than 8"),
        ("PUT", "blocks/gain/params/db", {}, 400, 'needs a "value"'),
        ("POST", "freeze", {"frozn": True}, 400, "takes block, frozen"),
        ("POST", "freeze", {"frozen": 1}, 400, "true or false"),
        ("POST", "reset", {"block": 3}, 400, "must be a string"),
        ("POST", "move", {}, 400, "device"),
        ("PUT", "config", "", 400, "must be a config"),
        ("PUT", "config", "a: " + "[" * 9999, 400, "nested at most 32"),
        ("PUT", "config", ROOM.replace("db:", "dB2:"), 400, "request:7:"),
        ("PUT", "config", ROOM.replace("tail_ms: 64", "mic: 9"), 400, "request:6:5: aec: mic"),
        ("GET", "blocks/none", None, 404, '"none"'),
        ("GET", "blocks/gain/params/none", None, 404, '"none"'),
        ("GET", "/api/v1/pipelines/" + "x" * 999, None, 404, "pipeline"),
        ("GET", "/../../main.yaml", None, 404, "nothing at"),
        ("GET", "/api/v1/events?status_s=soon", None, 400, "status_s=SECONDS"),
        ("DELETE", "config", None, 405, "GET, PUT"),
        ("POST", "/api/v1/events", None, 405, "GET"),
        ("GET", "reset", None, 405, "POST"),
    ]:
        assert reason in server.ask(method, path, body, code=code)

    start = b"PUT /api/v1/pipelines/main/config HTTP/1.1\r\nHost: localhost\r\n"
    for request, code, reason in [
        (start + b"Content-Length: 262145\r\n\r\n", 413, b"at most 256 KiB"),
        (start + b"Content-Length: -4\r\n\r\n", 411, b"error"),
        (start + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400, b"broken"),
        ((start + b"X: " + b"x" * 16384)[:16384], 400, b"error"),
        (b"\x01\x02\r\n\r\n", 400, b"error"),
    ]:
        answer = exchange(server, request)
        assert answer.split()[1] == b"%d" % code and reason in answer, answer
    assert server.ask("PATCH", "params", iter([b'{"gain.db"', b": -99}"]))["gain.db"] == -99
    assert server.stop()["reloads"] == 0


@pytest.mark.soak
def test_slow_clients_are_dropped_and_hold_nothing_up(serve):
    server = serve(ROOM)
    streams = [server.open("GET", "/api/v1/events") for _ in range(8)]
    assert "limit is 8" in server.ask("GET", "/api/v1/events", code=429)
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as peer:
        peer.sendall(
            b"POST /api/v1/reload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
        )
        server.let_run(0.5)
        assert peer.recv(999).split()[1] in (b"400", b"408")
    for stream in streams:
        stream.close()
    wait_until(lambda: server.open("GET", "/api/v1/events").status == 200, "room for a stream")
    assert server.stop()["gaps"] == 0


def test_foreign_pages_are_refused(serve):
    server = serve(ROOM + "server: {hosts: [studio.example]}")
    for host in ("localhost:1", "[::1]:80", "127.0.0.1", "Studio.example:7770"):
        server.ask("GET", "params", Host=host, Origin=f"http://{host}")
    for host in ("other.example", "localhost.other.example", "studio.example.other", ""):
        assert "Host" in server.ask("GET", "/", Host=host, code=403)
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert "may not" in server.ask("PATCH", "params", {"gain.db": 0}, Origin=origin, code=403)
    assert server.ask("GET", "params")["gain.db"] == -100
    server.stop()


def test_other_addresses_need_a_token_or_senders(serve):
    Path("main.yaml").write_text(ROOM)
    Path("short").write_text("secret\n")
    for settings, reason in [
        (["http=0.0.0.0:7770"], "needs a token_file"),
        (["http=[::]:7770", "token_file=short"], "16 to 255"),
        (["http=studio:7770"], "numeric address"),
        (["http=77700"], "HOST:PORT"),
        (["osc=0.0.0.0:7771"], "needs osc_senders"),
        (["osc=7771", "osc_senders=desk"], "numeric"),
        (["folders=main.yaml"], "not a folder"),
    ]:
        flags = [f"--set=server.{setting}" for setting in settings]
        assert reason in weir("check", "main.yaml", *flags, code=2).log
    assert "token_file" in weir("run", "main.yaml", "--http", "0.0.0.0:0", code=2).log

    Path("token").write_bytes(b"\xef\xbb\xbf" + TOKEN.encode() + b"\r\n")
    server = serve(
        ROOM + "server: {token_file: token, osc: 0, osc_senders: 127.0.0.2}", token=TOKEN
    )
    for wrong in ("", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
        for path in ("params", "/metrics", "/api/v1/events"):
            assert "token" in server.ask("GET", path, Authorization=wrong, code=401)
    assert "<title>" in server.ask("GET", "/", Authorization="")
    assert "--token-file" in server.ctl("status", code=2).log
    server.ctl("status", "--token-file", "token")
    assert "it is taken" in weir("run", "main.yaml", "--http", server.port, code=1).log

    port = server.wait_for(r"OSC is on 127.0.0.1:(\d+)")
    subprocess.run(["oscsend", "127.0.0.1", port, "/weir/gain/db", "i", "0"], check=True)
    server.wait_for("OSC from 127.0.0.1: it is not among")
    assert server.ask("GET", "params")["gain.db"] == -100
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.2", 0))
        sender.sendto(b"/weir/gain/db\0\0\0,s\0\0-99\0", ("127.0.0.1", int(port)))
    wait_until(lambda: server.ask("GET", "params")["gain.db"] == -99, "the allowed sender")
    server.stop()


def test_paths_stay_inside_the_folders(serve):
    Path("open").mkdir()
    Path("opener").mkdir()
    for path in ("own.wav", "private.wav", "open/ir.wav", "opener/ir.wav"):
        write(path, np.ones(4) / 9)
    Path("open/link.wav").symlink_to("../private.wav")
    Path("open/dangling").symlink_to("../made")
    Path("open/up").symlink_to("..")
    text = ROOM + "  - {block: convolve, ir: ../own.wav}\nserver: {folders: .}\n"
    server = serve(text, path="open/main.yaml")
    outside = ["../private.wav", "link.wav", "up/private.wav", "dangling", "../opener/ir.wav", "-"]
    for path in [*outside, str(Path("private.wav").resolve()), "none/../../made"]:
        assert "not inside" in server.ask("PATCH", "params", {"convolve.ir": path}, code=400)
        assert "not inside" in server.ask("POST", "save", {"path": path}, code=403)
        assert "not inside" in server.ask("POST", "load", {"path": path}, code=403)
        for config in (
            text.replace("../own.wav", f"'{path}'"),
            f"{text}sinks: [{{sink: file, path: '{path}'}}]",
        ):
            assert "not inside" in server.ask("POST", "validate", config, code=403)
            assert "not inside" in server.ask("PUT", "config", config, code=403)
    assert not Path("made").exists()
    assert "own files" in server.ask("POST", "save", {"path": "main.yaml"}, code=403)
    assert "not a state file" in server.ask("POST", "save", {"path": "ir.wav"}, code=409)
    product = "sinks: [{sink: product, from: aec, path: ir.wav}]"
    assert "already there" in server.ask("PUT", "config", text + product, code=403)
    assert "edit the file" in server.ask("PUT", "config", text + "state: ir.wav", code=403)
    assert "edit the file" in server.ask("PUT", "config", text.replace("256", "128"), code=403)

    server.ask("PUT", "config", server.ask("GET", "config"))
    assert server.ask("PATCH", "params", {"convolve.ir": "ir.wav"})["convolve.ir"][0].endswith(
        "open/ir.wav"
    )
    server.stop()


def test_a_request_loads_only_allowed_plugins(serve):
    def with_plugin(uri):
        return f"{ROOM}  - {{block: lv2, plugin: {uri}}}\n"

    swh = "http://plugin.org.uk/swh-plugins/"
    server = serve(with_plugin(swh + "amp") + f"server: {{plugins: ['{swh}lowpass_iir']}}")
    assert server.ask("PATCH", "params", {"lv2.gain": -3})["lv2.gain"] == -3
    assert "not live" in server.ask("PATCH", "params", {"lv2.plugin": swh + "decay"}, code=400)
    for uri in (swh + "decay", "urn:none", f"file://{Path.cwd()}/none.ttl"):
        assert "request:8:" in server.ask("PUT", "config", with_plugin(uri), code=403)
    assert "plain value" in server.ask("PUT", "config", with_plugin(f"['{swh}decay']"), code=400)
    for uri in (swh + "lowpass_iir", swh + "amp"):
        server.ask("PUT", "config", with_plugin(uri))
        assert server.ask("GET", "params")["lv2.plugin"] == uri
    server.stop()
