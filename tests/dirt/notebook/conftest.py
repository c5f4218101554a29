import pytest

from tests.support.kernel import Kernel
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.toy_server import write_config


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """A kernel with the extension, the toy server and a scripted model, which a module's tests share."""
    root = tmp_path_factory.mktemp("notebook")
    (root / "pyproject.toml").touch()
    config = write_config(tmp_path_factory.mktemp("config"))
    model = ScriptedOllama()
    with Kernel(root, OLLAMA_HOST=model.host, EMBEDDING_PROVIDER="none") as kernel:
        kernel.root, kernel.model = root, model
        kernel.run(f"%load_ext dirt_kernel\nfrom dirt_kernel import get_workbench\n%mcp config {config}")
        yield kernel
    model.close()
