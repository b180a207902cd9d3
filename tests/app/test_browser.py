"""The app in Chromium, framed by an EHR on another site, with third-party cookies blocked."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
import requests
from flask import Response

from tests.support.charts import admitted
from tests.support.ehr import MockEhr, toml_settings
from tests.support.hapi_data import search, validation_errors
from tests.support.hooks import hook_request
from tests.support.processes import free_port, running

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
WCAG_22_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--test-third-party-cookie-phaseout"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def as_another_site(url):
    """To a browser, localhost is not the site of 127.0.0.1."""
    return url.replace("127.0.0.1", "localhost")


def open_app(page, demo, patient):
    page.goto(f"{as_another_site(demo)}/?patient={patient}&moment=app")
    app = page.frame_locator("iframe")
    expect(app.get_by_role("button", name="Save")).to_be_visible()
    return app


def test_third_party_cookies_are_in_fact_blocked(page):
    with MockEhr() as ehr:
        ehr.on("/set", ("", 200, {"Set-Cookie": "plain=1; SameSite=None; Secure"}))
        ehr.on("/frame", f'<iframe src="{ehr.url}/set"></iframe>')
        for _ in range(2):
            page.goto(f"{as_another_site(ehr.url)}/frame")
        assert ["Cookie" in seen.headers for seen in ehr.seen if seen.path == "/set"] == [False, False]


def test_from_a_card_to_hapi(page, hapi, upload, tmp_path):
    """The EHR's screen and sign-in are the mock's. Behind its FHIR base is the real HAPI server."""
    patient = admitted(
        arrival=datetime.now(UTC) - timedelta(hours=5), born=f"{datetime.now(UTC).year - 65}-01-01"
    ).vitals()
    patient.resources[0]["name"] = [{"text": "<img src=x onerror=alert(1)>"}]
    names = upload.load([*patient.resources, {"resourceType": "Practitioner", "id": "doctor"}])
    patient_id = names["Patient/p1"].partition("/")[2]

    def to_hapi(request):
        if request.path == "/fhir" or (request.path.startswith("/fhir/") and request.path[6].isupper()):
            headers = {
                name: request.headers[name]
                for name in ("Content-Type", "If-None-Exist", "Cache-Control")
                if name in request.headers
            }
            reply = requests.request(
                request.method, hapi + request.full_path[5:], data=request.data, headers=headers, timeout=60
            )
            return Response(
                reply.text.replace(hapi, ehr.base), reply.status_code, {"Location": reply.headers.get("Location", "")}
            )
        return None

    url = f"http://127.0.0.1:{free_port()}"
    with MockEhr(url) as ehr:
        screen = as_another_site(ehr.url)
        ehr.auth.user = names["Practitioner/doctor"]
        ehr.on("", to_hapi)
        (tmp_path / "heartcard.toml").write_text(
            toml_settings([ehr.settings(origins=[screen])], public_url=url, workers=2)
        )

        def card():
            address = f"{url}/cds-services/heartcard-patient-view"
            headers = {"Authorization": f"Bearer {ehr.token(address)}"}
            return requests.post(
                address, json=hook_request(patient_id, server=ehr.base), headers=headers, timeout=60
            ).json()["cards"][0]

        with running("serve", "--port", url.rpartition(":")[2], url=url, cwd=tmp_path, log=tmp_path / "log"):
            (link,) = card()["links"]
            launch_url = ehr.auth.launch_url(link["url"], patient_id, link["appContext"])
            ehr.on("/screen", f'<iframe width=400 height=700 src="{launch_url}"></iframe>')
            page.goto(f"{screen}/screen")
            app = page.frame_locator("iframe")
            expect(app.locator("h1")).to_have_text("<img src=x onerror=alert(1)>")
            expect(app.locator("#lead")).to_contain_text("Unknown: Killip class")
            app.get_by_label("Killip class", exact=True).select_option("II")
            expect(app.locator("#lead .figure")).to_have_text("12% high 188 points")
            for _ in range(2):
                with page.expect_response(lambda response: response.request.is_navigation_request()):
                    app.get_by_role("button", name="Save").click()
                expect(app.get_by_role("status")).to_have_text("Saved, and written to the chart.")
            assert "GRACE 188" in card()["summary"]

            page.goto(f"{ehr.url}/screen")  # the same page, from an origin that is not in the settings
            assert not any("/smart/app/" in frame.url for frame in page.frames)

    (assessment,) = search(hapi, "RiskAssessment", {"patient": patient_id})
    (killip,) = search(hapi, "Observation", {"patient": patient_id, "code": "killip"})
    assert (assessment["prediction"][0]["probabilityDecimal"], killip["valueCodeableConcept"]["text"]) == (12, "II")
    assert {"reference": f"Observation/{killip['id']}"} in assessment["basis"]
    assert validation_errors(hapi, assessment) == validation_errors(hapi, killip) == []


def test_two_tabs_never_mix(page, demo):
    first = open_app(page, demo, "no-killip")
    second = open_app(page.context.new_page(), demo, "wrong-unit")
    first.get_by_label("Killip class", exact=True).select_option("IV")
    second.get_by_label("Unit of Creatinine, at admission").select_option("µmol/L")
    second.get_by_label("Creatinine, at admission", exact=True).fill("88")
    expect(first.locator("#lead .figure")).to_have_text("3.5% high 146 points")
    expect(second.locator("#lead .figure")).to_contain_text("133 points")  # 41 + 9 + 34 + 7 + 28 + 14
    expect(first.locator("h1")).to_contain_text("no Killip class")


def test_by_keyboard_alone(page, demo):
    app = open_app(page, demo, "no-killip")
    page.get_by_role("link", name="Apps: heartcard").focus()
    for _ in range(2):  # the frame may take a stop of its own
        if not app.locator("#killip:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(app.locator("#lead .figure")).to_have_text("0.5% low 87 points")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(app.locator("#lead .figure")).to_have_text("Depends on Killip class")
    expect(app.get_by_label("Killip class", exact=True)).to_be_focused()


def test_results_that_did_not_follow_an_entry_say_so(page, demo):
    app = open_app(page, demo, "no-killip")
    page.context.clear_cookies()
    app.get_by_label("Killip class", exact=True).select_option("I")
    expect(app.get_by_role("status")).to_contain_text("This session has expired. The results do not include")


@pytest.mark.parametrize("width", [400, 1600])
@pytest.mark.parametrize("patient", ["no-killip", "low-lvef", "chest-pain"])
def test_a_standalone_launch_is_accessible_and_fits(page, demo, patient, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    hosts = set()
    page.set_viewport_size({"width": width, "height": 900})
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.goto(f"{demo}/smart/launch")
    page.locator(f"a[href$='={patient}']").click()
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    found = axe.run(page, options=WCAG_22_AA)
    assert found.violations_count == 0, found.generate_report()
    assert (page.evaluate("document.documentElement.scrollWidth"), len(hosts)) == (width, 1)


def test_the_patients_sheet_prints_on_one_page(page, demo):
    page.goto(f"{demo}/smart/launch")
    page.get_by_role("link", name="STEMI, fully charted").click()
    page.emulate_media(media="print")
    expect(page.locator(".people")).to_be_visible()
    expect(page.locator("#lead")).to_be_hidden()
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 1


def test_the_demos_front_page_accepts_and_overrides(page, demo):
    page.goto(f"{as_another_site(demo)}/?patient=nstemi")
    page.get_by_role("button", name="Order coronary angiography").click()
    expect(page.locator(".card h2")).to_contain_text("angiography is ordered")
    page.get_by_role("button", name="Override").click()
    expect(page.locator("main")).to_contain_text("No card.")
