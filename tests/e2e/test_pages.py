"""report.html and the feedback pages, rendered in Chromium."""

import json
import os
import shutil

import pytest
from support import ALL_NUMBERS, EVENS, EVENS_CASES, IS_ROOT, make_zip

webdriver = pytest.importorskip("selenium.webdriver")

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--<script>"
CRASH = "def sum_even(numbers):\n    first = numbers[0]\n    return numbers[9]\n"
CLASS = {
    "Ash_1_assignsubmission_file/evens.py": EVENS,
    "Zoë_2_assignsubmission_file/evens.py": CRASH,
    "Birch_3_assignsubmission_file/evens.py": ALL_NUMBERS,
    "Cedar_4_assignsubmission_file/evens.py": "\n" + CRASH,
    "<img src=y>_5_assignsubmission_file/<b>.py": f"print({MARKUP!r})\nraise OSError({MARKUP!r})",
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    disabled_features = ["background-networking", "component-update", "sync", "gpu", "quic"]
    for flag in ["headless", "no-first-run", *(f"disable-{item}" for item in disabled_features)]:
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('browser')}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost")
    if IS_ROOT:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    # chromedriver listens on loopback, which a proxy cannot reach.
    os.environ["no_proxy"] = "localhost,127.0.0.1"
    with webdriver.Chrome(
        service=webdriver.chrome.service.Service(driver), options=options
    ) as item:
        yield item


@pytest.fixture
def open_report_page(proctor, browser):
    """Yields a function that opens a page. Teardown asserts no network request and no console error."""
    cases = [*EVENS_CASES, {"call": "sum_even([777])", "expect": "0", "hidden": True}]
    assignment = proctor.write_assignment(cases, title=MARKUP)
    proctor("batch", assignment, proctor.write("class.zip", make_zip(CLASS)), "--out", "out")
    pages = []

    def open_page(name):
        pages.append((proctor.scratch_directory / "out" / name).as_uri())
        browser.get(pages[-1])

    browser.get("about:blank")
    browser.get_log("performance")
    browser.get_log("browser")
    yield open_page
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [item for item in events if item["method"] == "Network.requestWillBeSent"]
    assert len(requests) == len(pages) and browser.get_log("browser") == []
    assert browser.title == MARKUP and not find_elements(browser, "img")


def find_elements(browser, selector):
    return browser.find_elements("css selector", selector)


def get_visible_texts(browser, selector):
    return [item.text for item in find_elements(browser, selector) if item.is_displayed()]


def get_student_names(browser):
    return get_visible_texts(browser, "#students td button")


def test_report_shows_class_statistics(browser, open_report_page):
    open_report_page("report.html")
    assert get_visible_texts(browser, "#distribution b") == ["3", "1", "0", "1"]
    assert get_visible_texts(browser, "#rates td:last-child") == ["20%", "40%", "20%"]
    assert get_visible_texts(browser, "#failures tr:first-child td") == [
        *("2 students", "runtime error", ""),
        "IndexError: list index out of range",
    ]
    assert not browser.execute_script("return document.body.scrollWidth > innerWidth")


def test_student_table_sorts_and_filters(browser, open_report_page):
    open_report_page("report.html")
    score = find_elements(browser, "th button")[1]
    score.click()
    assert get_student_names(browser)[-2:] == ["Birch", "Ash"]
    score.click()
    assert get_student_names(browser)[:2] == ["Ash", "Birch"]
    for expected in 2, 5:
        find_elements(browser, "#failures button")[0].click()
        assert len(get_student_names(browser)) == expected
    find_elements(browser, "#search")[0].send_keys("zoe")
    assert get_student_names(browser) == ["Zoë"]


def test_student_row_opens_source_with_failing_line(browser, open_report_page):
    open_report_page("report.html")
    find_elements(browser, "#students td button")[-1].click()
    assert get_visible_texts(browser, "dialog h1") == ["Zoë"]
    assert [line.strip() for line in get_visible_texts(browser, "dialog .failing")] == [
        "return numbers[9]"
    ]
    assert "sum_even([777])" in find_elements(browser, "dialog")[0].text
    find_elements(browser, "dialog button")[0].click()
    find_elements(browser, "#students td button")[0].click()
    assert get_visible_texts(browser, "dialog h1") == [
        "<img src=y>"
    ] and MARKUP in get_visible_texts(browser, "dialog pre")


def test_feedback_page_uses_student_view(browser, open_report_page):
    open_report_page("feedback/Birch_3.html")
    assert get_visible_texts(browser, ".score") == ["1/3"]
    assert get_visible_texts(browser, "pre") == ["sum_even([1, 2, 3, 4])", "6", "10"]
    assert "777" not in browser.page_source
    open_report_page("feedback/<img src=y>_5.html")
    assert (
        MARKUP in get_visible_texts(browser, "pre") and len(find_elements(browser, ".failing")) == 1
    )
