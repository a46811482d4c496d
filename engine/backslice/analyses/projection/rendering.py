"""Renders a page as one HTML file that loads nothing, and runs only its own script."""

import base64
import hashlib
import json
from importlib import resources

import msgspec

from backslice.analyses.projection.page_content import Page

# They are joined into one script, in this order.
_SCRIPTS = ("dom.js", "search.js", "code.js", "boxes.js", "views.js", "keys.js", "main.js")


def render(page: Page) -> str:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_digest(style)}; script-src {_digest(script)}"
    )
    # Without a `<`, nothing in the data can end its element. The script only ever makes text of it.
    data = json.dumps(msgspec.to_builtins(page), separators=(",", ":")).replace("<", "\\u003c")
    return _asset("page.html").format(policy=policy, style=style, script=script, data=data)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
