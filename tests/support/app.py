"""The SMART app without a browser: a launch, and its page's form."""

import re
from html import unescape

import requests

from tests.support.hooks import PUBLIC_URL


def _without_tags(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def text_of(response):
    return _without_tags(response.text)


def authorize(site, patient_id="p1", app_context=""):
    """Goes as far as the EHR's redirect back, and gives its address."""
    started = site.client.get(site.ehr.auth.launch_url(f"{PUBLIC_URL}/smart/launch", patient_id, app_context))
    return requests.get(started.location, allow_redirects=False, timeout=30).headers["Location"]


class OpenApp:
    def __init__(self, site, patient, app_context=""):
        site.ehr.resources.put(*patient.resources)
        self.client = site.client
        finished = self.client.get(authorize(site, patient.id, app_context))
        assert finished.status_code == 302, text_of(finished)
        self.url = finished.location
        self.response = self.client.get(self.url)

    @property
    def text(self):
        return text_of(self.response)

    @property
    def lead(self):
        return _without_tags(re.search(r'class="figure[^>]*>(.*?)</p>', self.response.text)[1])

    def submit(self, action, fields=None, **more):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.response.text))
        self.response = self.client.post(self.url, data=hidden | {"action": action} | (fields or {}) | more)
        return self
