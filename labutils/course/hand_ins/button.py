"""`lab.hand_in`: progress, and the hand-in file, from inside a notebook."""

from typing import Any

from labutils.course.hand_ins import files, work
from labutils.errors import InputError, LabError
from labutils.store import state
from labutils.views.cards import BAD, GOOD, Card
from labutils.views.widgets import show_controls


def _make(name: str) -> Card:
    gathered = work.gather(name)
    path = state.folder().parent / files.default_name(gathered)
    files.write(gathered, path)
    return Card(
        "Hand-in made",
        f"`{path.name}` is in your work folder. To fetch it, right-click it in the file browser "
        "and choose Download. It opens in any browser, offline.",
        GOOD,
    )


def _controls(card: Any) -> Any:
    import ipywidgets

    entry = ipywidgets.Text(work.saved_name(), placeholder="Your name")
    button = ipywidgets.Button(description="Make hand-in")

    def on_click(_: object) -> None:
        try:
            if not entry.value.strip():
                raise InputError("Type your name first.")
            card.update(_make(entry.value))
        except (LabError, OSError) as error:
            card.update(Card("No hand-in", str(error), BAD))

    button.on_click(on_click)
    return ipywidgets.HBox([entry, button])


def hand_in(name: str = "") -> None:
    """Show your progress and a button that makes your hand-in. With `name`, make it at once."""
    from IPython.display import display

    table = work.progress()
    bundle = {
        "text/html": table.to_html(index=False, border=0),
        "text/plain": table.to_string(index=False),
    }
    display(bundle, raw=True)
    if name:
        display(_make(name))
        return
    advice = "Save your notebooks first, so that the cells you changed go in too."
    card = display(Card("Hand-in", advice), display_id=True)
    show_controls(_controls(card), 'Without widgets, run lab.hand_in("Your Name").')
