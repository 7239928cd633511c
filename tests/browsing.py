"""Working the console's page as a person does."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)
LONG = {"timeout": 120_000}


def visit(page, address):
    """Open the console, and wait until it has heard from the daemon."""
    page.goto(address)
    expect(page.locator("#subject")).not_to_have_attribute("inert", "")


def show(page, view):
    page.click(f"[role=tab][data-view={view}]")


def drag(page, locator, start, end):
    box = locator.bounding_box()
    page.mouse.move(box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end[0] * box["width"], box["y"] + end[1] * box["height"], steps=4)
    page.mouse.up()
