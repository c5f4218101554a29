"""Python's linking on its own, with its state in a dict."""

from functools import cache

from atlas_memory.languages.base import Changes, Source, State, Stored
from atlas_memory.languages.python import Python


@cache
def facts_of(path, text):
    return Python().extract(path, Source(text)).facts


class Linked:
    """Nothing but stored bytes passes from one update to the next, as between two processes."""

    def __init__(self, texts=None, root="project", settings=None):
        self.settings = (
            Python()
            .configure(root, {path: text.encode() for path, text in (settings or {}).items()})
            .settings
        )
        self.facts, self.state, self.links, self.read = {}, {}, {}, set()
        self.update(texts or {})

    def update(self, texts):
        """Gives the files whose links were worked out again."""
        facts = {path: facts_of(path, text) for path, text in texts.items()}
        before, after = dict(self.facts.items() - facts.items()), dict(facts.items() - self.facts.items())
        self.facts, self.read, linked = facts, set(), set()
        stored = Stored(lambda path: self.read.add(path) or facts[path], self.state.get)
        for result in Python().link(Changes(self.settings, frozenset(facts), before, after), stored):
            if isinstance(result, State):
                self.state[result.key] = result.data
            else:
                self.links[result.path] = result
                linked.add(result.path)
        self.links = {path: self.links[path] for path in facts}
        return linked
