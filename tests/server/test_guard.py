"""What the server refuses, and what it keeps to itself."""

import pytest
from fastapi.testclient import TestClient

import logitext as lt
from logitext.server import Settings, create_app
from tests.serving import TOKEN, code, judge, moderate, serving, write


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    with serving([write(tmp_path_factory.mktemp("private"))], max_body=1000) as client:
        yield client


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("public"))
    with serving([path], token=TOKEN, allowed_hosts=["Moderation.example:8000"]) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_other_sites_pages_are_refused(private, headers, status):
    moderation = private.post("/v1/moderations", json={"input": "x"}, headers=headers)
    policy = private.get("/workbench/policies/forum", headers=headers)

    assert moderation.status_code == policy.status_code == status


def test_a_link_from_another_site_opens_the_page_but_cannot_frame_it(private):
    page = private.get("/", headers={"Sec-Fetch-Site": "cross-site"})

    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("offered", ["", "Bearer wrong", f"Basic {TOKEN}", "Bearer é".encode()])
def test_without_the_token_only_the_pages_and_health_answer(public, offered):
    headers = {"Authorization": offered}

    for path in ("/v1/models", "/metrics"):
        assert code(public.get(path, headers=headers)) == (401, "invalid_api_key")
    assert public.post("/v1/moderations", json={"input": "x"}, headers=headers).status_code == 401
    for path in ("/health", "/docs", "/openapi.json", "/static/swagger-ui.css"):
        assert public.get(path, headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/", "/health", "/static/swagger-ui.css"])
def test_a_stranger_cannot_take_a_place_in_the_queue_by_posting_to_an_open_page(
    private, public, path
):
    assert code(public.post(path)) == (401, "invalid_api_key")
    assert code(private.post(path, headers={"Sec-Fetch-Site": "cross-site"})) == (403, "forbidden")


def test_a_server_for_other_machines_has_no_workbench_unless_asked(public):
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "moderation.example"}

    assert public.get("/v1/models", headers=headers).status_code == 200
    assert code(public.get("/workbench/policies/forum", headers=headers)) == (404, "not_found")


def test_an_app_without_a_token_serves_no_other_machine_however_it_is_bound(tmp_path):
    app = create_app([write(tmp_path)], model=lt.FunctionModel(judge))

    # In process: the address is only what the app is told of its caller.
    with TestClient(app, "http://localhost", client=("192.0.2.1", 1234)) as stranger:
        assert code(moderate(stranger, "x")) == (403, "forbidden")


@pytest.mark.parametrize("token", ["short", "sixteen or more, with spaces"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(lt.InputError, match="16 or more"):
        Settings(token=token)


@pytest.mark.parametrize("body", [b"x" * 1001, iter([b"x" * 600] * 2)], ids=["whole", "chunked"])
def test_a_large_body_is_refused(private, body):
    assert code(private.post("/v1/moderations", content=body)) == (413, "too_large")


@pytest.mark.parametrize(
    "path", ["/workbench/policies/other", "/workbench/policies/..%2Fother", "/static/%2E%2E/app.py"]
)
def test_no_file_is_read_but_the_policies_given(tmp_path, path):
    write(tmp_path, name="other")
    with serving([write(tmp_path)]) as client:
        assert client.get(path).status_code == 404


def test_a_crash_is_logged_by_its_place_and_never_quotes_the_message(tmp_path, caplog):
    def crash(question):
        raise KeyError(question.texts["M"])

    with serving([write(tmp_path)], lt.FunctionModel(crash)) as client:
        reply = moderate(client, "my secret")

    assert code(reply) == (500, "internal_error")
    assert "KeyError" in caplog.text
    assert "in crash" in caplog.text
    assert "my secret" not in caplog.text + reply.text
