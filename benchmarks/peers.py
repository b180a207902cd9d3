"""What a hook call is compared with. Each only reads the request, and checks no token. Run by hook_call."""

import json
import sys

from flask import Flask, request
from gunicorn.app.base import BaseApplication

app = Flask(__name__)


@app.post("/floor")
def only_decode():
    return {"resources": 1 + sum(len(each.get("entry", ())) for each in request.get_json()["prefetch"].values())}


@app.post("/fhir.resources")
def validate():
    from fhir.resources.R4B import get_fhir_model_class

    prefetch = request.get_json()["prefetch"].values()
    validated = [get_fhir_model_class(each["resourceType"]).model_validate(each) for each in prefetch]
    return {"resources": 1 + sum(len(getattr(each, "entry", None) or ()) for each in validated)}


@app.post("/healthchain")
def read_with_healthchain():
    from healthchain.fhir import convert_prefetch_to_fhir_objects, fhir_version_context, get_resources

    with fhir_version_context("R4B"):
        _, *bundles = convert_prefetch_to_fhir_objects(request.get_json()["prefetch"]).values()
        kinds = ("Condition", "Encounter", "Observation")
        return {"resources": 1 + sum(len(get_resources(bundle, kind)) for bundle in bundles for kind in kinds)}


class Server(BaseApplication):
    def load_config(self):
        for name, value in json.loads(sys.argv[1]).items():
            self.cfg.set(name, value)

    def load(self):
        return app


if __name__ == "__main__":
    Server().run()
