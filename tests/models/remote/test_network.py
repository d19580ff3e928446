"""Proxies and certificates, with a real tunnel and real TLS on loopback."""

import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

import pytest
from aiohttp import web

import logitext as lt
from logitext.errors import ModelError
from tests.fake_openai import FakeOpenAI, completion

POLICY = lt.parse('```(M:str)``` {{let rude = [[it is rude]] where "it" is M}}')
ACCOUNT = {
    "OPENAI_API_KEY": "sk-secret",
    "OPENAI_ORG_ID": "org-secret",
    "OPENAI_PROJECT_ID": "proj-secret",
}


def judge(model):
    return next(lt.classify(POLICY, ["Hello."], model=model, cache=False))["rude"]


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@pytest.fixture
def server(certificate, monkeypatch):
    """An HTTPS server that is trusted, and that gets the keys of an OpenAI account."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with FakeOpenAI(lambda *_: True, tls=tls) as running:
        for name, value in {
            "SSL_CERT_FILE": certificate,
            "OPENAI_BASE_URL": running.url,
            **ACCOUNT,
        }.items():
            monkeypatch.setenv(name, str(value))
        yield running


@pytest.fixture
def tunnel(server, monkeypatch):
    """The CONNECT requests that reach `HTTPS_PROXY`, which joins each to the server."""
    heard = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            heard.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: far, far: self.request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{proxy.server_address[1]}")
        yield heard
        proxy.shutdown()


def test_a_proxy_gets_its_own_login_and_no_credential_of_the_servers(server, tunnel):
    assert judge(lt.OpenAIModel("fake", base_url=f"{server.url}?token=query-secret"))

    (connect,), (call,) = tunnel, server.calls
    assert "secret" not in connect
    assert "Proxy-Authorization: Basic bWU6cHc=" in connect
    sent = map(
        call.headers.get,
        ("Authorization", "OpenAI-Organization", "OpenAI-Project", "Proxy-Authorization"),
    )
    assert list(sent) == ["Bearer sk-secret", "org-secret", "proj-secret", None]


def test_a_redirect_behind_a_proxy_takes_the_key_nowhere(server, tunnel):
    server.intercept = lambda _: web.Response(
        status=307, headers={"Location": f"{server.url}/moved"}
    )

    with pytest.raises(ModelError, match="redirects"):
        judge(server.model())

    (connect,) = tunnel
    assert "secret" not in connect


def test_the_environments_proxy_is_used_unless_excepted(monkeypatch):
    with FakeOpenAI() as server, FakeOpenAI() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        judge(server.model())
        assert (len(proxy.calls), len(server.calls)) == (1, 0)

        monkeypatch.setenv("no_proxy", "127.0.0.1")
        judge(server.model())
        assert (len(proxy.calls), len(server.calls)) == (1, 1)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("ALL_PROXY", "socks5://me:secret@127.0.0.1:{port}", "`ALL_PROXY` must name an HTTP proxy"),
        ("HTTPS_PROXY", "SOCKS5H://127.0.0.1:{port}", "`HTTPS_PROXY` must name an HTTP proxy"),
        ("HTTPS_PROXY", "http://me:secret@127.0.0.1:port", "not valid"),
        ("HTTPS_PROXY", "http://[secret", "not valid"),
        ("SSL_CERT_FILE", "nowhere.pem", "`SSL_CERT_FILE`.*nowhere.pem.*No such file"),
        ("SSL_CERT_FILE", __file__, "cannot read the certificates in `SSL_CERT_FILE`"),
        ("OPENAI_ORG_ID", "secret\nX: y", "`OPENAI_ORG_ID` holds characters"),
        ("OPENAI_CUSTOM_HEADERS", "X: ‘secret’", "`OPENAI_CUSTOM_HEADERS` holds characters"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_sent(server, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value.format(port=urlsplit(server.url).port))

    with pytest.raises(ModelError, match=cause) as raised:
        judge(server.model())

    assert "secret" not in str(raised.value)
    assert not server.calls


def test_a_socks_proxy_that_does_not_apply_is_no_obstacle(server, tunnel, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{urlsplit(server.url).port}")

    assert judge(server.model())
    assert tunnel


def test_a_private_certificate_is_trusted_only_through_the_environment(server, monkeypatch):
    assert judge(server.model())
    monkeypatch.delenv("SSL_CERT_FILE")

    with pytest.raises(ModelError, match="certificate"):
        judge(server.model())


CUSTOM = "X-Team: safety\nAuthorization: Bearer gateway-secret"


def test_custom_headers_reach_the_server_and_not_the_proxy(server, tunnel, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", CUSTOM)

    assert judge(server.model())

    (connect,), (call,) = tunnel, server.calls
    assert call.headers["X-Team"] == "safety"
    assert call.headers.getall("Authorization") == ["Bearer gateway-secret"]
    assert "secret" not in connect


@pytest.mark.parametrize(("gateway", "team"), [("", "safety"), ("http://127.0.0.1:1/v1", None)])
def test_another_server_gets_no_header_that_is_openais_or_a_gateways(monkeypatch, gateway, team):
    settings = {"OPENAI_CUSTOM_HEADERS": CUSTOM, "OPENAI_BASE_URL": gateway, **ACCOUNT}
    for name, value in (settings | {"OPENAI_ADMIN_KEY": "secret"}).items():
        monkeypatch.setenv(name, value)

    with FakeOpenAI() as other:
        judge(other.model())

    (call,) = other.calls
    assert call.headers.get("X-Team") == team
    assert "secret" not in str(dict(call.headers))


@pytest.mark.parametrize(
    "excepted", ["::1,127.0.0.1", "[::1], 127.0.0.1", "fc00::/7,10.0.0.0/8,*.local,127.0.0.1", "*"]
)
def test_no_proxy_is_read_as_people_write_it(server, tunnel, monkeypatch, excepted):
    monkeypatch.setenv("NO_PROXY", excepted)

    assert judge(server.model())
    assert not tunnel


def test_a_compressed_reply_is_read(server):
    def compressed(call):
        response = web.json_response(completion(call, "1 yes"))
        response.enable_compression()
        return response

    server.intercept = compressed

    assert judge(server.model())
