"""A model's Markdown as HTML that can do nothing but be read."""

import re

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

_TAGS = {
    *("p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "a", "ul", "ol", "li"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
_OPERATOR = re.compile(r"(?<=\d)\*{1,2}(?=\d)")


def _operator(state: StateInline, silent: bool) -> bool:
    """Taken as emphasis, the stars would vanish and 2*3*4 would read as 234."""
    if found := _OPERATOR.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


class Renderer:
    def __init__(self) -> None:
        # An image would be fetched from wherever the model chose, so it becomes a link.
        self._parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).disable("image")
        self._parser.inline.ruler.before("emphasis", "operator", _operator)
        if self._parser.linkify:
            self._parser.linkify.set({"fuzzy_link": False})  # or notes.md would be a site in Moldova
        self._cleaner = nh3.Cleaner(
            tags=_TAGS,
            attributes={"a": {"href"}, "ol": {"start"}, "th": {"align"}, "td": {"align"}},
            url_schemes={"http", "https", "mailto"},
            url_relative="deny",
            set_tag_attribute_values={"a": {"target": "_blank"}},
        )

    def __call__(self, text: str) -> Markup:
        # The page's policy forbids the inline style with which table columns are aligned.
        return Markup(self._cleaner.clean(self._parser.render(text).replace(' style="text-align:', ' align="')))
