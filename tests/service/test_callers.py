"""Only a configured EHR gets an answer, and only about its own patients."""

import json
import time
from base64 import urlsafe_b64encode

import pytest
from joserfc.jwk import ECKey, OctKey, RSAKey

from cds_service.ehr import key_set
from tests.support.charts import admitted
from tests.support.ehr import MockEhr
from tests.support.hooks import PUBLIC_URL, hook_request, prefetch_of

PATH = "/cds-services/heartcard-patient-view"
URL = PUBLIC_URL + PATH
REQUEST = hook_request("p1", prefetch=prefetch_of(admitted().vitals().resources))


def status(site, token):
    return site.send(PATH, REQUEST, token).status_code


@pytest.mark.parametrize(("method", "path"), [("GET", "/cds-services"), ("POST", PATH), ("POST", f"{PATH}/feedback")])
def test_c22_every_endpoint_needs_a_token(site, method, path):
    response = site.client.open(path, method=method, json=site.fetching(admitted()))
    assert (response.status_code, response.headers["WWW-Authenticate"].strip()) == (401, "Bearer")
    assert site.ehr.seen == []


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"iss": "https://sandbox.cds-hooks.org"}, "issuer"),
        ({"aud": f"{PUBLIC_URL}/cds-services"}, "aud"),
        ({"aud": f"http://localhost{PATH}"}, "aud"),
        ({"exp": -61}, "expired"),
        ({"exp": 90_000}, "more than a day"),
        ({"iat": 120}, "not valid yet"),
        ({"nbf": 120}, "not valid yet"),
        ({"exp": None}, "exp"),
        ({"jti": None}, "jti"),
    ],
)
def test_c23_c26_c29_claims(site, claims, cause):
    claims = {name: int(time.time()) + value if isinstance(value, int) else value for name, value in claims.items()}
    response = site.send(PATH, REQUEST, site.ehr.token(URL, **claims))
    assert (response.status_code, cause in response.json["error"]) == (401, True)


def test_c23_c26_a_list_of_audiences_and_a_minute_of_skew_pass(site):
    now = int(time.time())
    assert status(site, site.ehr.token(["https://other.example", URL], exp=now - 30, iat=now + 30)) == 200


def test_c24_e5_rs384_with_its_jku_passes(site):
    site.ehr.keys.append(RSAKey.generate_key(2048, auto_kid=True))
    assert status(site, site.ehr.token(URL, header={"alg": "RS384", "jku": f"{site.ehr.url}/jwks.json"})) == 200


def test_c24_other_signatures_are_refused(site):
    ehr, kid = site.ehr, site.ehr.keys[0].kid
    unsigned_header = (
        urlsafe_b64encode(json.dumps({"alg": "none", "kid": kid, "typ": "JWT"}).encode()).decode().rstrip("=")
    )
    tokens = [
        "not.a.token",
        f"{unsigned_header}.{ehr.token(URL).split('.')[1]}.",
        ehr.token(URL, OctKey.generate_key(384), {"alg": "HS384", "kid": kid}),
        ehr.token(URL, ECKey.generate_key("P-384"), {"kid": kid}),
        ehr.token(URL, RSAKey.generate_key(2048), {"alg": "RS384", "kid": kid}),
    ]
    assert [status(site, token) for token in tokens] == [401] * 5


def test_c25_a_foreign_key_address_is_never_contacted(site):
    with MockEhr() as stranger:
        assert status(site, site.ehr.token(URL, stranger.keys[0], {"jku": f"{stranger.url}/jwks.json"})) == 401
        assert stranger.seen == site.ehr.seen == []


def test_c25_keys_are_cached_and_rotate(site):
    assert [status(site, site.ehr.token(URL)) for _ in range(3)] == [200] * 3
    assert len(site.ehr.seen) == 1
    site.ehr.keys[:], old = [ECKey.generate_key("P-384", auto_kid=True)], site.ehr.keys[0]
    assert status(site, site.ehr.token(URL)) == 200
    assert [status(site, site.ehr.token(URL, old)) for _ in range(5)] == [401] * 5
    assert len(site.ehr.seen) == 2


def test_c25_known_keys_outlast_a_failing_key_address(site, monkeypatch):
    monkeypatch.setattr(key_set, "_FRESH_FOR", 0)
    assert status(site, site.ehr.token(URL)) == 200
    site.ehr.on("/jwks.json", ("down", 503))
    assert status(site, site.ehr.token(URL)) == 200
    assert len(site.ehr.seen) == 2


def test_c25_keys_agreed_beforehand(make_site, ehr, tmp_path):
    (tmp_path / "ehr.json").write_text(json.dumps({"keys": [ehr.keys[0].as_dict(private=False)]}))
    assert status(make_site(ehrs=[ehr.settings(jwks_url=None, jwks_file="ehr.json")]), ehr.token(URL)) == 200
    assert ehr.seen == []


def test_c26_a_token_serves_once_even_at_another_worker(make_site):
    one, other = make_site(), make_site()
    token = one.ehr.token(URL)
    assert [status(one, token), status(one, token), status(other, token)] == [200, 401, 401]


def test_c26_a_forged_token_does_not_use_up_a_jti(site):
    forged = site.ehr.token(URL, ECKey.generate_key("P-384"), {"kid": site.ehr.keys[0].kid}, jti="one")
    assert [status(site, forged), status(site, site.ehr.token(URL, jti="one"))] == [401, 200]


def test_tenants_of_one_issuer_are_told_apart(make_site, ehr):
    site = make_site(ehrs=[ehr.settings(tenant="a"), ehr.settings(tenant="b", fhir_base=f"{ehr.url}/b")])
    assert [status(site, ehr.token(URL, tenant=tenant)) for tenant in ("a", "b", "c", None)] == [200, 200, 401, 401]


def test_c11_one_ehr_cannot_reach_anothers_data(make_site, ehr):
    with MockEhr() as other:
        site = make_site(ehrs=[ehr.settings(), other.settings()])
        other.resources.put(*admitted().resources)
        assert status(site, other.token(URL, iss=ehr.url)) == 401
        assert site.post(hook_request("p1", server=other.base)).status_code == 412
        assert other.requests_for() == ehr.requests_for() == []

        card = site.card_for(REQUEST)
        assert site.feedback(card, ehr=other).status_code == 200
        assert site.card_for(REQUEST) is not None
        site.feedback(card)
        assert (site.card_for(REQUEST), site.card_for(REQUEST, ehr=other) is not None) == (None, True)
