"""Times every hook, the app and the quick commands. python -m benchmarks.interfaces"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

import requests

from benchmarks.hook_call import Client
from benchmarks.ward import Running, chart, service
from tests.support.charts import PatientChart
from tests.support.cli import HEARTCARD
from tests.support.ehr import searchset
from tests.support.hooks import drug_order, hook_request, prefetch_of, procedure_order

SIZES = {50: 60, 500: 60, 5000: 15}  # resources: calls
DRAFTS = searchset(drug_order("clopidogrel", "a"), procedure_order("pci", "b"))
HOOKS = {
    "patient-view": {},
    "encounter-start": {},
    "encounter-discharge": {},
    "order-select": {"draftOrders": DRAFTS, "selections": ["MedicationRequest/a"]},
    "order-sign": {"draftOrders": DRAFTS},
}
GRACE = "age_years=57 heart_rate_bpm=70 sbp_mmhg=110 creatinine_mg_dl=1.2 killip=3 cardiac_arrest=true"


def hook_timer(heartcard: Running, request: dict, cards: int = 1) -> Callable[[], float]:
    client, body = Client(heartcard.address(request["hook"])), json.dumps(request).encode()

    def timed() -> float:
        elapsed, answer = client.send(body, heartcard.headers(request["hook"]))
        assert len(json.loads(answer)["cards"]) == cards, answer
        return elapsed

    return timed


def app_timers(heartcard: Running, patient_id: str) -> dict[str, Callable[[], float]]:
    started = requests.get(
        heartcard.ehr.auth.launch_url(f"{heartcard.url}/smart/launch", patient_id), allow_redirects=False
    )
    callback = requests.get(started.headers["Location"], allow_redirects=False).headers["Location"]
    finished = requests.get(callback, cookies=started.cookies.get_dict(), allow_redirects=False)
    url, cookie = finished.headers["Location"], finished.cookies["heartcard"]
    hidden = re.findall(
        r'type="hidden" name="(\w+)" value="([^"]*)"', requests.get(url, cookies={"heartcard": cookie}).text
    )
    client, headers = (
        Client(url),
        {"Cookie": f"heartcard={cookie}", "Content-Type": "application/x-www-form-urlencoded"},
    )

    def timed(method: str, action: str) -> float:
        body = "&".join(map("=".join, [*hidden, ("action", action), ("killip", "2")])).encode() if action else None
        asked = len(heartcard.ehr.seen)
        elapsed, page = client.send(body, headers, method)
        assert b"GRACE" in page
        assert action != "recalculate-live" or len(heartcard.ehr.seen) == asked
        return elapsed

    return {
        "app: the page": lambda: timed("GET", ""),
        "app: a recalculation": lambda: timed("POST", "recalculate-live"),
    }


def command_timer(*command: object) -> Callable[[], float]:
    def timed() -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return 1000 * (time.perf_counter() - started)

    return timed


def side_by_side(timers: dict[str, Callable[[], float]], rounds: int) -> None:
    """Medians, and their ratios to the first."""
    timings = [[timer() for timer in timers.values()] for _ in range(rounds + 1)][1:]
    medians = [median(column) for column in zip(*timings, strict=True)]
    for name, taken in zip(timers, medians, strict=True):
        print(f"  {name:44} {taken:8.1f} ms {taken / medians[0]:6.2f}x")


def main() -> None:
    with service() as heartcard:
        charts = {size: chart(size, seed=size) for size in SIZES}
        for size, rounds in SIZES.items():
            resources = charts[size]
            patient_id, prefetch = resources[0]["id"], prefetch_of(resources)
            heartcard.ehr.resources.put(*resources)
            print(f"{size:,} resources")
            timers = {
                hook: hook_timer(heartcard, hook_request(patient_id, hook, prefetch, **HOOKS[hook])) for hook in HOOKS
            }
            side_by_side(timers | app_timers(heartcard, patient_id), rounds)
            (heartcard.folder / f"{size}.json").write_text(json.dumps(searchset(*resources)))
        print(f"Largest worker: {max(heartcard.worker_megabytes()):.0f} MB")

        print("Commands")
        timers = {
            'python -c "import flask"': command_timer(sys.executable, "-c", "import flask"),
            "--help": command_timer(HEARTCARD, "--help"),
            "calc grace-in-hospital": command_timer(HEARTCARD, "calc", "grace-in-hospital", *GRACE.split()),
            "calc stemi-death": command_timer(HEARTCARD, "calc", "stemi-death", *GRACE.split()[:5]),
            "models list": command_timer(HEARTCARD, "models", "list"),
        }
        for size in (50, 5000):
            timers[f"assess, {size:,} resources"] = command_timer(
                HEARTCARD, "assess", heartcard.folder / f"{size}.json", "--json"
            )
            timers[f"check, {size:,} resources"] = command_timer(HEARTCARD, "check", heartcard.folder / f"{size}.json")
        side_by_side(timers, 11)

    with service() as heartcard:
        print("No prefetch, from an EHR that takes 100 ms a request")
        heartcard.ehr.on("", lambda _: time.sleep(0.1))
        heartcard.ehr.resources.put(*charts[50], *PatientChart().resources)
        timers = {
            "no episode": hook_timer(heartcard, hook_request("p1", server=heartcard.ehr.base), cards=0),
            "an MI, 50 resources": hook_timer(heartcard, hook_request(charts[50][0]["id"], server=heartcard.ehr.base)),
        }
        side_by_side(timers, 15)


if __name__ == "__main__":
    main()
