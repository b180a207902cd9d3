"""What the card says at admission, and when it is quiet. Points are added up by hand from Granger's table."""

import re

import pytest
from fhir.resources.R4B.servicerequest import ServiceRequest

from tests.support.charts import PatientChart, admitted, quantity, status
from tests.support.ehr import outcome
from tests.support.hooks import hook_request, prefetch_of

DAY = 24


def young(diagnosis):
    """25 + 3 + 10 + 7 = 45 points, before markers, ST deviation and the Killip class."""
    return admitted(diagnosis, born="1980-01-15").vitals(60, 165, 0.9)


def labels(card):
    return [suggestion["label"] for suggestion in card.get("suggestions", ())]


def test_a_number_with_its_band_horizon_values_and_source(site):
    card = site.card(admitted("stemi").vitals().observe("killip", 2))
    assert (card["summary"], card["indicator"]) == ("STEMI: high risk of death in hospital, 12% (GRACE 188)", "info")
    for expected in (
        "| Heart rate | 96/min | 1 Mar 10:15 |",
        "Killip II (+20)",
        "TIMI for STEMI",
        "STEMI mortality model",
        "Granger",
    ):
        assert expected in card["detail"]


def test_a_range_across_bands_is_shown_as_scenarios(site):
    card = site.card(young("stemi"))  # 87 to 146 points
    assert (
        card["summary"]
        == "STEMI: risk of death in hospital (GRACE) depends on Killip class; Killip I: 0.5%; Killip IV: 3.5%"
    )
    assert "| 0.5% (low, 87 points) | \\<1% (low, 107 points) | 1.9% (intermediate, 126 points) |" in card["detail"]


def test_a_range_inside_a_band_gives_the_band(site):
    summary = site.card(admitted("stemi").vitals())["summary"]  # 168 to 227 points
    assert summary == "STEMI: high risk of death in hospital (GRACE); Killip I: 6.9%; Killip IV: 34%"


def test_a_wrong_unit_gives_no_number_and_says_why(site):
    card = site.card(admitted("stemi").vitals(creatinine=106))
    assert card["summary"].endswith("not calculated, as GRACE needs creatinine and Killip class")
    assert "106 mg/dL is not plausible" in card["detail"]


def test_the_sites_lead_model_units_and_time_zone(make_site):
    cards = {"lead_model": "timi-risk-index", "disabled_models": ["timi-stemi"]}
    card = make_site(cards=cards, units={"creatinine_mg_dl": "µmol/L"}, timezone="Asia/Tokyo").card(admitted().vitals())
    assert card["summary"] == "STEMI: risk of death within 30 days, 17% (TIMI risk index 38)"  # 96 × 6.6² / 110
    assert "| Creatinine | 115 µmol/L | 1 Mar 19:15 |" in card["detail"]
    assert "TIMI for STEMI" not in card["detail"]


def test_a_value_beyond_a_fitted_models_training_data_is_said(site):
    assert "limit of its training data" not in site.card(admitted().vitals())["detail"]
    assert "it counts this as heart rate 200/min" in site.card(admitted().vitals(heart_rate=280))["detail"]


def test_a_transfer_is_said(site):
    source = {"admitSource": {"coding": [{"code": "hosp-trans"}]}}
    patient = PatientChart().encounter(hospitalization=source).condition("stemi", during="stay")
    assert "first values follow treatment elsewhere" in site.card(patient)["detail"]


@pytest.mark.parametrize(
    "patient",
    [
        PatientChart().encounter().condition("old_mi", during="stay"),
        PatientChart().encounter().condition("stemi", onset=0, verificationStatus=status("refuted")),
        admitted("type_2_mi").vitals(),
        admitted(deceasedDateTime="2026-03-01T15:00:00Z").vitals(),
        admitted(born="2012-01-01").vitals(),
    ],
    ids=["old MI", "refuted", "type 2", "died", "child"],
)
def test_quiet(site, patient):
    assert site.card(patient) is None


def test_a_card_can_be_switched_off(make_site):
    assert make_site(cards={"disabled_cards": ["admission"]}).card(admitted()) is None


def test_a_confirmed_nstemi_needs_angiography_whatever_its_score(site):
    card = site.card(young("nstemi").observe("killip", 1), "encounter-start")  # 59 or 87 points
    assert card["summary"].startswith("NSTEMI: low risk")
    assert card["summary"].endswith("consider angiography within 24 h")
    assert (card["indicator"], "no reason to wait" in card["detail"]) == ("warning", True)
    order = ServiceRequest.model_validate(card["suggestions"][0]["actions"][0]["resource"])
    assert (order.status, order.code.coding[0].code, order.subject.reference) == ("draft", "33367005", "Patient/p1")
    assert order.occurrencePeriod.end.isoformat() == "2026-03-02T10:00:00+00:00"


@pytest.mark.parametrize(("killip", "threshold", "offered"), [(1, 140, False), (2, 140, True), (1, 120, True)])
def test_unstable_angina_goes_by_grace(make_site, killip, threshold, offered):
    patient = admitted("unstable_angina").vitals().observe("killip", killip)  # 126 or 146 points at the least
    assert bool(labels(make_site(cards={"invasive_above_grace": threshold}).card(patient))) is offered


@pytest.mark.parametrize(
    ("patient", "immediate"),
    [
        (young("nstemi").condition("shock", onset=3), True),
        (young("nstemi").observe("sbp", 89, at=11), True),
        (young("nstemi").observe("sbp", 90, at=11), False),
        (young("nstemi").observe("sbp", 70, at=3).observe("sbp", 120, at=11), False),
    ],
    ids=["shock", "89 now", "90 now", "recovered"],
)
def test_shock_or_low_pressure_now_cites_immediate_angiography_instead(site, patient, immediate):
    card = site.card(patient)
    assert ("immediate invasive strategy" in card["detail"], "within 24 h" in card["detail"]) == (
        immediate,
        not immediate,
    )
    assert (card["indicator"], card["suggestions"][0]["actions"][0]["resource"]["priority"]) == (
        "warning",
        "stat" if immediate else "urgent",
    )


@pytest.mark.parametrize(
    ("patient", "said"),
    [
        (young("nstemi").procedure("angiography", at=2), "GRACE"),
        (young("nstemi").procedure("pci", at=2, status="in-progress"), "GRACE"),
        (young("nstemi").order("angiography", at=2), "angiography is ordered"),
        (young("nstemi").condition("I71.01", during="stay"), "aortic dissection"),
        (young("nstemi").condition("K92.2", during="stay"), "bleeding"),
        (young("nstemi").condition("Z51.5", during="stay"), "comfort care"),
        (young("nstemi").order("133918004", at=1), "comfort care"),
        (PatientChart().encounter().condition("nstemi", 0, verificationStatus=status("provisional")), "unconfirmed"),
        (young("stemi"), "GRACE"),
    ],
)
def test_no_order_is_offered_and_the_reason_is_named(site, patient, said):
    card = site.card(patient)
    assert (labels(card), card["indicator"], said in card["summary"]) == ([], "info", True)


def test_an_old_bleed_or_a_cancelled_order_does_not_withhold_it(site):
    patient = young("nstemi").condition("K92.2", onset="2019").order("angiography", at=1, status="revoked")
    assert labels(site.card(patient)) == ["Order coronary angiography"]


def test_no_order_is_offered_while_the_orders_cannot_be_read(site):
    card = site.card_for(hook_request("p1", prefetch=prefetch_of(young("nstemi").resources) | {"orders": outcome()}))
    assert (labels(card), "orders could not all be read" in card["detail"]) == ([], True)


def test_a_suggestion_can_be_switched_off(make_site):
    card = make_site(cards={"disabled_suggestions": ["early-angiography"]}).card(young("nstemi"))
    assert (labels(card), card["indicator"]) == ([], "info")


def test_a_card_says_why_a_bound_is_not_enough(site):
    patient = admitted().vitals(creatinine=None).observe("creatinine", valueQuantity=quantity(4.5, "mg/dL", ">"))
    assert "the chart has only creatinine above 4.50 mg/dL" in site.card(patient)["detail"]


@pytest.mark.parametrize(
    ("patient", "rows"),
    [
        (young("nstemi").observe("sbp", 85, at=11), ["165 mmHg | 1 Mar 10:15", "85 mmHg | 1 Mar 21:00"]),
        (admitted("nstemi").vitals(sbp=85), ["85 mmHg | 1 Mar 10:15"]),
    ],
)
def test_the_pressure_that_the_order_rests_on_has_its_time(site, patient, rows):
    assert re.findall(r"\| Systolic pressure \| (.*) \|", site.card(patient)["detail"]) == rows
