"""Cards and assessments in a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console, Group
from rich.markdown import Markdown
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cds_service.advice.advice import advise
from cds_service.advice.card import card_for
from cds_service.advice.display import Display, episode_name, unread_parts
from cds_service.advice.occasion import Trigger, occasion_for
from cds_service.settings import Settings
from fhir_mappers import times
from fhir_mappers.assessment import Assessment
from fhir_mappers.episode import find_episodes
from models import wording
from models.model import Model

_MOST_SET_ASIDE = 15
_CONTROL = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "?")  # chart text must not drive the terminal
console = Console(highlight=False)


def say(text: str = "", style: str = "") -> None:
    console.print(Text(text.translate(_CONTROL), style), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell).translate(_CONTROL)) for cell in row))
    console.print(table)


def print_card(card: Mapping[str, Any]) -> None:
    parts = [Text(card["summary"].translate(_CONTROL) + "\n", "bold"), Markdown(card["detail"].translate(_CONTROL))]
    parts += [Text(f"\n[ {suggestion['label']} ]", "bold") for suggestion in card.get("suggestions", ())]
    colour = "yellow" if card["indicator"] == "warning" else "blue"
    console.print(Panel(Group(*parts), title=card["indicator"], title_align="left", border_style=colour))  # type: ignore[arg-type]


def print_assessment(assessment: Assessment, models: Mapping[str, Model], settings: Settings) -> None:
    chart, episode, moment = assessment.chart, assessment.episode, assessment.moment
    say(f"Patient/{chart.patient_id}, as of {times.iso(moment)}", "bold")
    for part in unread_parts(chart.gaps):
        say(f"Could not be read: {part}", "red")
    if episode is None:
        later = find_episodes(chart)[0]
        say("No acute coronary syndrome." + (" The record has a later one: try --as-of admission." if later else ""))
    else:
        display = Display(episode.zone, moment, settings.units)
        end = episode.end(moment)
        say(
            f"{episode_name(episode)} ({episode.source}), from {episode.start.text}"
            + (f" to {end.text}" if end else "")
        )
        occasion = occasion_for(Trigger(), chart, episode, moment, models, settings.cards)
        if advice := occasion and advise(occasion, Trigger(), chart, moment, settings):
            print_card(card_for(advice, None))
        else:
            say("No card is due at this moment.")
        say("\nEvery model", "bold")
        for finding in assessment.findings:
            say("\n  ".join(display.lines(finding)))
        say("\nInputs", "bold")
        facts = {
            (need.input, fact): None
            for finding in assessment.findings
            for need in finding.model.needs
            if (fact := finding.facts.get(need.name)) and fact.basis != "absent"
        }
        rows = [
            (
                declared.label,
                display.value(declared, fact),
                display.time(fact.time),
                ", ".join(fact.sources[:1]),
                fact.note,
            )
            for declared, fact in facts
        ]
        print_table(("Input", "Value", f"Time ({display.zone_name})", "Source", "Note"), rows)
    if set_aside := assessment.set_aside():
        say("\nSet aside", "bold")
        for each in set_aside[:_MOST_SET_ASIDE]:
            say(f"{each.source}{f' ({wording.label(each.about)})' if each.about else ''}: {each.reason}")
        if len(set_aside) > _MOST_SET_ASIDE:
            say(f"and {len(set_aside) - _MOST_SET_ASIDE} more, which --json lists")
