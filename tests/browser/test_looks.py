"""Language, theme, width and contrast."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from otel_evidence._model import Status
from tests.diagnosis.stories import action, call, final, refund, told, two_releases

# The lowest WCAG contrast ratio between any visible text and what lies behind it.
LOWEST_CONTRAST = """() => {
  const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
    const linear = (c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body *")]
    .filter((element) => element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()))
    .map((element) => luminance(getComputedStyle(element).color) / luminance(behind(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""
EACH_STATUS = [told(final("x"), status=status, run_id=status.value) for status in Status]


def test_chinese_browser_gets_chinese_and_can_switch(show):
    page = show([refund()], locale="zh-CN")
    expect(page.locator("h2")).to_contain_text("无依据")
    expect(page.locator(".finding")).to_contain_text("数值不符")
    page.get_by_role("button", name="English").click()
    expect(page.locator("h2")).to_contain_text("Unsupported")
    expect(page.locator(".answer")).to_have_attribute("lang", "zh")


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(21, 24, 29)")])
def test_theme_follows_the_system_is_legible_and_can_switch(show, scheme, paper):
    page = show([refund(), told(action("mail"), run_id="stuck"), *EACH_STATUS], color_scheme=scheme)
    expect(page.locator("body")).to_have_css("background-color", paper)
    assert 4.5 <= page.evaluate(LOWEST_CONTRAST) < 21
    page.get_by_role("option", name="stuck").click()
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.get_by_role("button", name="Overview").click()
    expect(page.locator(".headline")).to_be_visible()
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).not_to_have_css("background-color", paper)


def test_status_is_told_by_shape_and_word_as_well_as_colour(show):
    page = show([refund(), *EACH_STATUS], forced_colors="active")
    assert len(set(page.locator(".row .sign").all_text_contents())) == len(Status)
    expect(page.locator(".claim .sign")).to_have_text(["✓", "✕", "✓"])
    expect(page.get_by_role("button", name="退款14天。 (Unsupported)")).to_be_visible()


def test_phone_shows_the_list_or_the_run_and_never_scrolls_sideways(show):
    long = "x" * 300
    wide = told(call(long, long, long, ms=(0, 5), document=long), final(long, 9), claims=[(long, "unsupported", long)])
    page = show([replace(wide, run=replace(wide.run, agent=long, release=long))], "", width=360)
    assert page.locator("main").evaluate("part => part.scrollWidth") <= 360
    page.get_by_role("button", name="Runs", exact=True).click()
    expect(page.locator("main")).to_be_hidden()
    page.locator(".row").click()
    expect(page.locator("nav")).to_be_hidden()
    for part in ("html", "main"):
        assert page.locator(part).evaluate("part => part.scrollWidth") <= 360
    page.get_by_role("button", name="All runs").click()
    expect(page.locator(".row")).to_be_visible()


def test_theme_and_language_are_remembered(either):
    page = either([refund()], color_scheme="light")
    page.get_by_role("button", name="Light or dark").click()
    page.get_by_role("button", name="中文").click()
    page.reload()
    expect(page.locator("h2")).to_contain_text("无依据")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")


@pytest.mark.parametrize("fragment", ["", "#view=runs&agent=support", "#run-21"])
def test_controls_on_a_phone_fit_a_finger(live, fragment):
    page = live(two_releases(), fragment, width=390)
    controls = page.locator("button, select, input, summary, .groups a, .faults a").filter(visible=True)
    assert min(controls.evaluate_all("all => all.map(each => each.getBoundingClientRect().height)")) >= 44
