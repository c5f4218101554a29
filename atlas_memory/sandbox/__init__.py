"""`exec_code`: a model's JavaScript, run over the live database in a confined Node.js process."""

from atlas_memory.sandbox.runner import run_code

__all__ = ["run_code"]
