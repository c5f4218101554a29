from pathlib import Path

from tests.support.lab import lab, open_notebook, watched_page  # noqa: F401


def pytest_collection_modifyitems(items):
    # Once started, Playwright keeps an event loop running on the main thread, where no other test
    # could then start its own. So these tests go last.
    items.sort(key=lambda item: Path(__file__).parent in item.path.parents)
