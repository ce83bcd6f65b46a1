"""The HTML report, in a real browser."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from world import skip_without

import skilldb

HOSTILE = (
    "</script><img src=x onerror=document.title='hit'><script>document.title='hit'</script>{{7*7}}"
)


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if not driver:
        skip_without("chromedriver")
    options = webdriver.ChromeOptions()
    switches = [
        "headless",
        "disable-gpu",
        "disable-background-networking",
        "disable-component-update",
    ]
    for switch in switches + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{switch}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def show(browser, world, text):
    browser.get(world.write("~/report.html", text).as_uri())


def texts(browser, selector):
    return [each.text for each in browser.find_elements("css selector", selector)]


def press(browser, *keys):
    browser.switch_to.active_element.send_keys(*keys)


@pytest.mark.parametrize("of_fleet", [False, True])
def test_hostile_text_stays_text(world, browser, of_fleet):
    folder = '.agents/skills/"><b id=hit>'
    world.skill(folder, json.dumps(HOSTILE[:60]), description=json.dumps(HOSTILE + "\u202e"))
    world.write(f"{folder}/.openskills.json", json.dumps({"source": f'" id=hit {HOSTILE}'}))
    world.write(f"{folder}/<i id=hit>.sh", "true")
    text = world.ask("export", machine=HOSTILE, format="jsonl" if of_fleet else "html").text
    if of_fleet:
        with skilldb.Fleet(env=world.env) as fleet:
            fleet.add(world.write("~/export.jsonl", text))
            text = fleet.report()
    show(browser, world, text)
    browser.find_element("css selector", "tbody button").click()
    assert texts(browser, "dialog p") == [HOSTILE + "\\u202e"]
    assert browser.title != "hit" and not texts(browser, "img, #hit")
    assert browser.get_log("browser") == []


def test_it_opens_with_what_needs_attention_and_works_by_keyboard(world, browser):
    for name in ("alpha", "beta", "gamma"):
        world.skill(f".claude/skills/{name}", body=f"Run !`{name}` now.\n" * (name == "beta"))
    world.write(".claude/skills/huge/SKILL.md", "x" * (5 << 20))
    show(browser, world, world.ask("export", format="html").text)
    assert texts(browser, ".card")[0] == "1\nPlaces that could not be seen"
    assert "of 30,000 characters" in texts(browser, "#cost")[0]

    browser.find_element("css selector", "[data-flag=acts]").send_keys(Keys.ENTER)
    assert texts(browser, "tbody button") == ["beta"]
    browser.refresh()
    browser.find_element("id", "flag").send_keys(Keys.HOME)
    press(browser, "/")
    press(browser, "about", " a")
    press(browser, Keys.TAB, Keys.TAB, Keys.ENTER)  # The first heading, which turns the order.
    assert texts(browser, "tbody button") == ["gamma", "beta", "alpha"]
    browser.find_element("css selector", "tbody button").send_keys(Keys.ENTER)
    assert texts(browser, "dialog[open] h2") == ["gamma"]
    press(browser, Keys.ESCAPE)
    assert browser.switch_to.active_element.text == "gamma"


def test_ten_thousand_skills_make_a_small_page_that_fits_a_phone(world, browser):
    world.skill(".claude/skills/s-0")
    header, skill, *_, end = world.ask("export", machine="m").text.splitlines(keepends=True)
    skill = json.dumps(json.loads(skill) | {"signature": None}) + "\n"
    skills = "".join(skill.replace("s-0", f"s-{number}") for number in range(10_000))
    with skilldb.Fleet(env=world.env) as fleet:
        fleet.add(world.write("~/export.jsonl", header + skills + end.replace(": 1,", ": 10000,")))
        show(browser, world, fleet.report())
    assert browser.execute_script("return document.querySelectorAll('*').length") < 3000
    browser.find_element("id", "search").send_keys("s-9999")
    assert texts(browser, "tbody button") == ["s-9999"]

    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360
