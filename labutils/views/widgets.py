"""Controls that stand apart from what they control, so that results outlive the kernel."""

import html
from typing import Any

# In a reopened notebook JupyterLab writes "model not found" where a widget was. Say what to do.
_WHEN_REOPENED = """<style>
.jp-OutputArea-output.jupyter-widgets:not(:has(*)) { font-size: 0; }
.jp-OutputArea-output.jupyter-widgets:not(:has(*))::after {
  content: "Run the cells down to here to bring back the controls.";
  font: italic var(--jp-content-font-size1) var(--jp-content-font-family);
}
</style>"""


def show_controls(controls: Any, stand_in: str) -> None:
    """Display a widget, with words for the readers whose page cannot run one."""
    from IPython.display import display

    display({"text/html": _WHEN_REOPENED, "text/plain": ""}, raw=True)
    words = {"text/plain": stand_in, "text/html": f"<em>{html.escape(stand_in)}</em>"}
    display(controls._repr_mimebundle_() | words, raw=True)
