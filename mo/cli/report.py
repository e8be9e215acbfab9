"""A conversion as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files

from mo import __version__
from mo.cli.loss_views import loss_summary, loss_tables
from mo.cli.number_formats import byte_size, change, error_rows, operator_counts, timing_rows
from mo.pipeline.result import Conversion
from mo.precision.loss import Loss
from mo.rewriting.rule import all_rules
from mo.verification.verdict import Verdict

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class _Markup(str):
    """HTML that `_tag` made. Any other string is text, and is escaped."""


def _tag(name: str, /, *children: str, **attributes: str) -> _Markup:
    listed = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"' for key, value in attributes.items())
    inner = "".join(child if isinstance(child, _Markup) else escape(child) for child in children)
    return _Markup(f"<{name}{listed}>" + ("" if name == "meta" else f"{inner}</{name}>"))


def _table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]], kind: str = "") -> str:
    body = [_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows]
    head = _tag("tr", *(_tag("th", heading) for heading in headings))
    return _tag("section", _tag("h2", title), _tag("table", head, *body, class_=kind)) if body else ""


def _verdict(verdict: Verdict | None) -> str:
    if verdict is None:
        return _tag("p", _tag("b", "Not verified. "), "Verification was turned off.", class_="note")
    title = _tag("b", f"Verification: {verdict.status.value}. ")
    return _tag("p", title, verdict.detail, class_=f"note {verdict.status.name.lower()}")


def _loss(loss: Loss | None) -> list[str]:
    if loss is None:
        return []
    summary = _tag("p", _tag("b", "Then lowered. "), loss_summary(loss), class_="note")
    return [_tag("h2", "Precision"), summary, *(_table(*table[:3]) for table in loss_tables(loss))]


def _total(title: str, before: str, after: str, difference: str = "") -> str:
    remark = f"from {before} {difference and f'({difference})'}" if before != after else "unchanged"
    return _tag("div", _tag("small", title), _tag("strong", after), _tag("small", remark))


def _totals(conversion: Conversion) -> str:
    before, after = conversion.before, conversion.after
    old, new = before.operators.total(), after.operators.total()
    return _tag(
        "div",
        _total("Nodes", f"{old:,}", f"{new:,}", change(old, new)),
        _total("Size", byte_size(before.bytes), byte_size(after.bytes), change(before.bytes, after.bytes)),
        _total("Opset", str(before.opset), str(after.opset)),
        class_="totals",
    )


def _chart(conversion: Conversion) -> str:
    counts = operator_counts(conversion)
    most = max((max(old, new) for _, old, new in counts), default=1)

    def bars(old: int, new: int) -> str:
        sides = {"before": old, "after": new}
        return _tag(
            "div", *(_tag("div", class_=f"bar {side}", style=f"width:{n / most:.2%}") for side, n in sides.items())
        )

    headings = ("Operator", _tag("span", "Before", class_="key before"), _tag("span", "After", class_="key after"), "")
    return _table("Operators", headings, [(kind, f"{a:,}", f"{b:,}", bars(a, b)) for kind, a, b in counts], "chart")


def _interface(title: str, before: Mapping[str, str], after: Mapping[str, str]) -> str:
    rows = [(name, before.get(name, "(none)"), after.get(name, "(none)")) for name in {**before, **after}]
    return _table(title, ("Name", "Before", "After"), rows, "interface")


def _figures(title: str, rows: Sequence[Sequence[str]]) -> str:
    return _table(title, rows[0], rows[1:], "figures") if rows else ""


def render(conversion: Conversion, source: str, words: Sequence[str] = ()) -> str:
    """`words` are the command line."""
    title = conversion.output.name if conversion.output else source
    assumed = "; ".join(conversion.assumptions)
    identities = {rule.name: rule.identity for rule in all_rules()}
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("title", f"mo: {title}"),
        _tag("style", _Markup(files("mo.cli").joinpath("report.css").read_text("utf-8"))),
    )
    fired = [(name, f"{count:,}", identities[name]) for name, count in conversion.fired.most_common()]
    body = _tag(
        "body",
        _tag("h1", title),
        _tag("small", f"Converted from {source} by mo {__version__}, for the target {conversion.target}"),
        _tag("pre", shlex.join(["mo", *words])) if words else "",
        _verdict(conversion.verdict),
        *(_tag("p", _tag("b", "Warning. "), warning, class_="note unverified") for warning in conversion.warnings),
        *(_tag("p", _tag("b", "Hint. "), hint, class_="note") for hint in conversion.hints),
        _tag("p", _tag("b", "Assumed of the inputs: "), assumed, class_="note") if assumed else "",
        _totals(conversion),
        _figures("Time of one run", timing_rows(conversion.timings)),
        _figures("Errors found by verification", error_rows(conversion.verdict)),
        _table("Outside the target", ("Node", "Why"), conversion.outside.items()),
        *_loss(conversion.loss),
        _chart(conversion),
        _interface("Inputs", conversion.before.inputs, conversion.after.inputs),
        _interface("Outputs", conversion.before.outputs, conversion.after.outputs),
        _table("Rules that fired", ("Rule", "Times", "Identity"), fired, "rules"),
        _table("Left unfolded", ("Node", "Why"), conversion.left_unfolded.items()),
        *(_table(f"Why {rule} declined", ("Node", "Why"), why.items()) for rule, why in conversion.why.items()),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"
