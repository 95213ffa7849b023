from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from hearth.web.markdown import Renderer

render = Renderer()
PIECES = [
    *(
        "<script>",
        "</script>",
        "<img src=x onerror=go()>",
        "![",
        "[",
        "](",
        ")",
        "javascript:go()",
        "//elsewhere.example",
    ),
    *(
        "/sign-out",
        "data:text/html,x",
        "https://example.com",
        '"',
        "`",
        "```html\n",
        "\n",
        "|a|\n|:-|\n",
        "*",
        "<",
        ">",
    ),
]


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_nothing_that_a_model_writes_can_run_or_fetch(text):
    for tag, attributes in Elements(render(text)).found:
        assert tag not in ("script", "img", "iframe", "style", "form")
        assert set(attributes) <= {"href", "rel", "target", "start", "align"}
        assert attributes.get("href", "https:").lower().startswith(("https:", "http:", "mailto:"))


def test_ordinary_markdown_is_rendered_and_html_stays_visible_as_text():
    html = render("**Bold** in notes.md, <b>raw</b>\nhttps://example.com")
    assert html.startswith("<p><strong>Bold</strong> in notes.md, &lt;b&gt;raw&lt;/b&gt;<br>")
    assert 'rel="noopener noreferrer"' in html


def test_a_sum_keeps_its_stars():
    assert render("2*3*4 is *24*, and 2**3**2 is **512**") == (
        "<p>2*3*4 is <em>24</em>, and 2**3**2 is <strong>512</strong></p>\n"
    )
