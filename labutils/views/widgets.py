"""Controls that stand apart from what they control, so that results outlive the kernel."""

import html
from collections.abc import Callable
from typing import Any

from labutils.errors import InputError

# In a reopened notebook JupyterLab writes "model not found" where a widget was. Say what to do.
_WHEN_REOPENED = """<style>
.jp-OutputArea-output.jupyter-widgets:not(:has(*)) { font-size: 0; }
.jp-OutputArea-output.jupyter-widgets:not(:has(*))::after {
  content: "Run the cells down to here to bring back the controls.";
  font: italic var(--jp-content-font-size1) var(--jp-content-font-family);
}
</style>"""
# Radio buttons do not report keys to the kernel.
ENTER_ON_A_CHOICE = """<script>
document.removeEventListener("keydown", window.labutilsEnter, true);
window.labutilsEnter = ({key, target}) => key === "Enter" && target.type === "radio"
  && target.closest(".labutils-entry")?.querySelector("button").click();
document.addEventListener("keydown", window.labutilsEnter, true);
</script>"""


def show_controls(controls: Any, stand_in: str, script: str = "") -> None:
    """Display a widget, with words for the readers whose page cannot run one."""
    from IPython.display import display

    display({"text/html": _WHEN_REOPENED + script, "text/plain": ""}, raw=True)
    words = {"text/plain": stand_in, "text/html": f"<em>{html.escape(stand_in)}</em>"}
    display(controls._repr_mimebundle_() | words, raw=True)


def entry_with_button(entry: Any, label: str, accept: Callable[[Any, bool], object]) -> Any:
    """The button, or Enter in a text box, calls `accept(value, amends)` and clears the controls.

    An `InputError` is shown beside them instead. The browser reports Enter before the text that was
    typed, so one press may make two calls. Then the second `amends` the first.
    """
    from ipywidgets import HTML, Button, HBox, Text

    button, complaint = Button(description=label, layout={"flex": "none"}), HTML()
    box = HBox([entry, button, complaint], layout={"flex_flow": "row wrap"})
    box.add_class("labutils-entry")
    awaits_text = False

    def submit(_: object = None) -> None:
        try:
            accept(entry.value, not box.children)
            box.children = ()
        except InputError as error:
            complaint.value = html.escape(str(error))

    def on_message(_: object, content: dict[str, Any], __: object) -> None:
        nonlocal awaits_text
        if content.get("event") == "submit":
            awaits_text = True
            if entry.value:
                submit()

    def on_text(_: object) -> None:
        nonlocal awaits_text
        if awaits_text:
            awaits_text = False
            submit()

    button.on_click(submit)
    if isinstance(entry, Text):
        # Sent key by key, the text can lag behind Enter or a click.
        entry.continuous_update = False
        entry.on_msg(on_message)
        entry.observe(on_text, "value")
    return box
