import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client
from joserfc import jwt
from joserfc.jwk import RSAKey

from evalhub.common.access import role_in
from evalhub.models import Role, User
from evalhub.projects.members import invite
from tests.factories import PASSWORD, client_for

KEY, FORGED_KEY = (RSAKey.generate_key(2048, {"kid": "1"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    """An OpenID provider that vouches for whatever ``claims`` its server is given."""

    def do_GET(self):
        issuer = self.server.issuer
        endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
        metadata = {"issuer": issuer} | {name: issuer + path for name, path in endpoints.items()}
        self.answer({"keys": [KEY.as_dict(private=False)]} if self.path == "/keys" else metadata)

    def do_POST(self):
        assert b"code_verifier" in self.rfile.read(int(self.headers["Content-Length"]))
        id_token = jwt.encode({"alg": "RS256", "kid": "1"}, self.server.claims, self.server.key)
        self.answer({"access_token": "t", "token_type": "Bearer", "id_token": id_token})

    def answer(self, document):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def sso(settings):
    def sign_in(client, query="", key=KEY, **claims):
        asked = dict(parse_qsl(urlsplit(client.get(f"/sso/{query}").url).query))
        now = int(time.time())
        genuine = {"iss": server.issuer, "aud": "evalhub", "sub": "42", "nonce": asked["nonce"], "iat": now}
        server.key, server.claims = key, genuine | {"exp": now + 300} | claims
        client.get("/sso/return/", {"code": "c", "state": asked["state"]})
        return User.objects.filter(pk=client.session.get("_auth_user_id")).first()

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        settings.OIDC_ISSUER = server.issuer = f"http://127.0.0.1:{server.server_port}"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "evalhub", "secret"
        yield sign_in
        server.shutdown()


def attempt(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code


def test_guessing_locks_one_name_and_no_other(lead, reviewer):
    assert [attempt("lead", "guess") for _ in range(10)][-2:] == [200, 429]
    assert (attempt("lead", PASSWORD), attempt("reviewer", PASSWORD)) == (429, 302)


def test_an_admin_makes_a_password_link_that_works_once(admin, lead):
    page = client_for(admin).post(f"/p/refunds/settings/members/{lead.memberships.get().pk}/", {"reset": ""})
    client, link, new = Client(), page.context["link"], "another long phrase"
    client.post(client.get(link).url, {"new_password1": new, "new_password2": new})

    assert (attempt("lead", PASSWORD), attempt("lead", new)) == (200, 302)
    assert "no longer works" in Client().get(link, follow=True).text


def test_a_password_link_cannot_reach_into_another_project(project, admin, outsider):
    membership = project.memberships.create(user=outsider, role=Role.REVIEWER)
    page = client_for(admin).post(f"/p/refunds/settings/members/{membership.pk}/", {"reset": ""}, follow=True)
    assert "link" not in page.context
    assert "do not administer" in page.text


def test_single_sign_on_admits_only_the_invited(project, lead, sso):
    assert sso(Client(), preferred_username="lead") is None

    joined = sso(Client(), f"?invitation={invite(project, Role.REVIEWER)}", preferred_username="lead")
    assert (joined.username, role_in(project, joined)) == ("lead-2", Role.REVIEWER)
    assert sso(Client()) == joined


def test_an_account_links_its_identity(lead, sso):
    sso(client_for(lead))
    assert sso(Client()) == lead


@pytest.mark.parametrize(
    "fault", [{"key": FORGED_KEY}, {"aud": "other"}, {"nonce": "replayed"}, {"exp": 1}, {"iss": "http://127.0.0.1:9"}]
)
def test_a_doubtful_token_signs_nobody_in(project, sso, fault):
    assert sso(Client(), f"?invitation={invite(project, Role.LEAD)}", **fault) is None


def test_the_deployment_check_is_clean_behind_tls():
    env = os.environ | {
        "EVALHUB_PUBLIC_URL": "https://evalhub.example",
        "DJANGO_SETTINGS_MODULE": "evalhub.site.settings",
    }
    check = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    assert "no issues" in subprocess.check_output(check, env=env, text=True)
