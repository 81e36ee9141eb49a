"""Vega-Lite turns some titles into code. Users' names must come out as they went in."""

from xml.etree import ElementTree

import pytest

from seatrial._render import charts, draw

AWKWARD = ["C:\\users\\x", "a\\", 'a\\"+(6*7)+\\"', 'a"b', "a'b", "Credit\nlimit", "a\u2028b"]


def drawn(chart):
    picture = ElementTree.fromstring(draw.as_svg(chart))
    texts = {each.text for each in picture.iter()}
    descriptions = " ".join(each.get("aria-label", "") for each in picture.iter())
    return texts, descriptions


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_stays_text_on_an_axis_a_legend_and_a_mark(name):
    titles = {"x_title": f"x {name}", "y_title": f"y {name}", "value_title": f"z {name}"}

    texts, descriptions = drawn(charts.heatmap(["p"], ["q"], [1.0], title="t", **titles))

    for title in titles.values():
        assert " ".join(title.split()) in texts
        assert f"{' '.join(title.split())}: " in descriptions
