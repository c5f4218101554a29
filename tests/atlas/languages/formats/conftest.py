import pytest

CODE = {
    "src/lab/__init__.py": "from lab.models import Net",
    "src/lab/__main__.py": "",
    "src/lab/models.py": """
        WIDTH = 3
        batch_size = 4

        class Net:
            def forward(self): ...
            def reset_weights(self): ...

        def build(): ...
    """,
    "src/lab/cli.py": "def main(): ...",
    "train.py": "def train(): ...",
    "tools/plot.py": "def main(): ...",
}


@pytest.fixture
def lab(write, open_atlas):
    """`lab(files)` gives an Atlas of these files and a little Python."""
    return lambda files: open_atlas(write(CODE | files))


@pytest.fixture
def uses():
    """`uses(atlas, id)` gives what an entity uses, having checked that each of those says so too."""

    def targets(atlas, id):
        found = atlas.relations(id, direction="out", relation_type="uses")
        for relation in found:
            assert relation in atlas.relations(relation.to_id, direction="in", relation_type="uses")
        return {relation.to_id for relation in found}

    return targets
