from html.parser import HTMLParser

import onnx

from mo import cli
from mo.testing import parse

HOSTILE = """<script>alert("x")</script><img src=x onerror='y'>&amp;"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_holds_the_facts_as_text_and_loads_nothing(tmp_path):
    model = parse(
        """(float[N,1] x) => (float[N,100000] y) <int64[1] size = {100000}> {
        t = Transpose(x)  u = Transpose(t)  ones = ConstantOfShape<value = float[1] {2}>(size)
        sums = CumSum(ones, axis)  y = Add(u, sums) }""",
        axis=0,
    )
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[2].name = HOSTILE
    onnx.save(model, source := tmp_path / "<b>.onnx")
    assert (
        cli.run(["convert", str(source), "-o", str(tmp_path / "out"), "--report", str(tmp_path / "r/page.html")]) == 0
    )
    page = Page((tmp_path / "r/page.html").read_text("utf-8"))
    assert not page.tags & {"script", "img", "link", "src", "href", "onerror"}
    assert {HOSTILE, "<b>.onnx", "Transpose", "Rules that fired", "Left unfolded", "float[N, 100000]"} <= set(
        page.texts
    )
    assert "Verification: passed. " in page.texts
