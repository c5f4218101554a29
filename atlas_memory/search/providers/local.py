"""Vectors from an ONNX model on this machine, fetched once from its hub or read from a folder."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlas_memory.errors import EmbeddingError
from atlas_memory.platforms import allowed_cores
from atlas_memory.search.providers.base import Provider
from atlas_memory.storage.vector_messages import one_line, public_address

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")  # best first
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
LENGTH = "sentence_bert_config.json"
PROMPTS = "config_sentence_transformers.json"
USUAL_MAX_TOKENS = 512
MAX_THREADS = 8  # a shared machine has other users
HUB_SECONDS = 5  # a cluster's firewall may drop a request, and never refuse it


class LocalProvider(Provider):
    destination = "nowhere: the model runs on this machine"
    batch_size = 32

    def __init__(self, model: str | None, project: Path) -> None:
        self.model = model or DEFAULT_MODEL
        folder = project / Path(self.model).expanduser()
        self._folder = folder if folder.is_dir() else None
        self._loaded: _Model | None = None
        self._loading = threading.Lock()
        weights = _weights(folder)
        # New weights saved over the old ones are another model.
        version = f" {weights.stat().st_size} {weights.stat().st_mtime_ns}" if weights else ""
        self.identity = f"local {self.model}{version}"

    def unload(self) -> None:
        self._loaded = None

    def _vectors(self, texts: Sequence[str], query: bool) -> "NDArray[Any]":
        with self._loading:
            model = self._loaded = self._loaded or self._load()
        return model.vectors(texts, query)

    def _load(self) -> "_Model":
        for package in ("onnxruntime", "tokenizers"):
            if not find_spec(package):
                raise EmbeddingError(
                    f"The local model needs {package}, which is not installed and may have no build for this "
                    f"Python. Try `pip install {package}`, or run `ollama pull all-minilm` and set "
                    "EMBEDDING_PROVIDER=ollama."
                )
        return _Model(self._folder or _fetch(self.model))

    def _explain(self, error: Exception) -> str:
        return (
            f"{one_line(error)}. EMBEDDING_MODEL must be a folder, or a model on a hub that can be reached."
        )


class _Model:
    """A model with the pooling, length and prompts that its sentence-transformers files ask for."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        weights = _weights(folder)
        if weights is None or not (folder / TOKENIZER).exists():
            raise EmbeddingError(f"{folder} needs {TOKENIZER} and model.onnx. Check EMBEDDING_MODEL.")
        self._pooling = _pooling(_read(folder / POOLING))
        self._prompts = _read(folder / PROMPTS).get("prompts") or {}

        self._tokenizer = _tokenizer(folder)

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave idle cores idle
        # Left to itself, it pins threads to cores that a cluster job was not given.
        options.intra_op_num_threads = min(allowed_cores(), MAX_THREADS)
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def vectors(self, texts: Sequence[str], query: bool) -> "NDArray[Any]":
        import numpy as np

        prompts = self._prompts
        prompt = prompts.get("query") if query else prompts.get("document") or prompts.get("passage")
        encodings = self._tokenizer.encode_batch([f"{prompt or ''}{text}" for text in texts])
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": mask.cumsum(axis=1) - 1,
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs() if each.name in known}
        outputs = [each.name for each in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        states: NDArray[Any] = self._session.run([wanted], inputs)[0]
        if states.ndim == 2:  # the model has pooled them itself
            return states

        real = mask.astype(bool)[:, :, None]
        match self._pooling:
            case "cls":
                return states[:, 0]
            case "lasttoken":
                return np.asarray(states[np.arange(len(ids)), mask.sum(axis=1) - 1])
            case "max":
                return np.asarray(states.max(axis=1, where=real, initial=-np.inf))
            case _:  # the sum points where the mean does, and only the direction is kept
                return np.asarray(states.sum(axis=1, where=real))


def _tokenizer(folder: Path) -> Any:
    """A tokenizer that pads to the longest text of a batch. A fixed length would waste most of the work."""
    import tokenizers

    own = _read(folder / TOKENIZER)
    own_limit = (own.get("truncation") or {}).get("max_length", USUAL_MAX_TOKENS)
    limit = _read(folder / LENGTH).get("max_seq_length") or own_limit
    pad_id = (own.get("padding") or {}).get("pad_id", 0)
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
    if hasattr(tokenizer, "compile"):  # since tokenizers 1.0
        tokenizer.truncation = tokenizers.Truncation(limit)
        tokenizer.padding = tokenizers.Padding(pad_id=pad_id)
        return tokenizer.compile()
    tokenizer.enable_truncation(limit)
    tokenizer.enable_padding(pad_id=pad_id)
    return tokenizer


def _pooling(config: dict[str, Any]) -> str:
    flags = (name.removeprefix("pooling_mode_") for name, on in config.items() if on is True)
    modes = [config["pooling_mode"]] if "pooling_mode" in config else [flag.split("_")[0] for flag in flags]
    modes = [mode for mode in modes if mode != "include"] or ["mean"]  # include_prompt is not a mode
    if len(modes) > 1 or modes[0] not in ("mean", "cls", "max", "lasttoken"):
        raise EmbeddingError(f"Pooling by {modes} is not supported. Choose another EMBEDDING_MODEL.")
    return str(modes[0])


def _fetch(name: str) -> Path:
    """The model's folder in the hub's cache. Once it is there, the hub is not contacted again."""
    import huggingface_hub as hub

    with suppress(FileNotFoundError):
        folder = Path(hub.snapshot_download(name, local_files_only=True))
        if _weights(folder) and (folder / TOKENIZER).exists():
            return folder
    offered = _offered_files(name)
    weights = next((file for file in WEIGHTS if file in offered), None)
    if weights is None or TOKENIZER not in offered:
        raise EmbeddingError(f"{name} has no ONNX export. Set EMBEDDING_MODEL to one like {DEFAULT_MODEL}.")
    # The weights come last, so that a download that was cut short is not taken for a whole one.
    for file in (POOLING, LENGTH, PROMPTS, TOKENIZER, f"{weights}_data", weights):
        if file in offered:
            hub.hf_hub_download(name, file)
    return Path(hub.snapshot_download(name, local_files_only=True))


def _offered_files(name: str) -> list[str]:
    from huggingface_hub import constants, model_info
    from huggingface_hub.utils import HFValidationError, RepositoryNotFoundError  # type: ignore[attr-defined]

    try:
        return [file.rfilename for file in model_info(name, timeout=HUB_SECONDS).siblings or []]
    except (HFValidationError, RepositoryNotFoundError):
        raise
    except Exception as error:  # each version of the hub's client has an HTTP library of its own
        raise EmbeddingError(
            f"{name} is not on this machine, and {public_address(constants.ENDPOINT)} cannot be reached "
            f"({one_line(error)}). Run `atlas index --embed` on a machine with internet, such as a login "
            f"node. Unless the two share {constants.HF_HUB_CACHE}, copy models--{name.replace('/', '--')} "
            "into it from that machine's cache. Or set HF_ENDPOINT to a mirror."
        ) from None


def _weights(folder: Path) -> Path | None:
    return next((folder / file for file in WEIGHTS if (folder / file).exists()), None)


def _read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
