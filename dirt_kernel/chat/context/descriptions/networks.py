"""PyTorch's modules, optimizers and loaders."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

from dirt_kernel.chat.context.descriptions.plain import MOST_ITEMS, sample
from dirt_kernel.chat.context.descriptions.text import Parts, a, listed

MOST_LAYERS = 60


def module(value: Any) -> Parts:
    settings = value.extra_repr()
    yield f"{a(value)}{f'({settings})' if settings else ''}, a torch.nn.Module"
    # A lazy layer's parameters have no size before its first call.
    sized = [each for each in value.parameters() if type(each).__name__ != "UninitializedParameter"]
    total = sum(each.numel() for each in sized)
    trained = sum(each.numel() for each in sized if each.requires_grad)
    places = sorted({f"{each.dtype} on {each.device}" for each in sized})
    yield ", ".join([f"It has {total:,} parameters ({trained:,} trainable)", *places])
    yield f"It is in {'training' if value.training else 'eval'} mode"
    if layers := list(islice(_layers(value), MOST_LAYERS)):
        yield "\n".join(["Its layers:", *layers])


def optimizer(value: Any) -> Parts:
    yield f"{a(value)} optimizer"
    groups = [{**group, "params": len(group["params"])} for group in value.param_groups[:MOST_ITEMS]]
    yield f"Its parameter groups: {sample(groups)}"


def data_loader(value: Any) -> Parts:
    yield f"{a(value)} with batch_size={value.batch_size} over {a(value.dataset)}"
    with suppress(TypeError):  # a stream has no length
        yield f"It has {len(value)} batches of {len(value.dataset)} items in all"
    yield f"It has {a(value.sampler)}, num_workers={value.num_workers} and drop_last={value.drop_last}"
    if tensors := vars(value.dataset).get("tensors"):
        yield f"Its data: {listed(map(sample, tensors), MOST_ITEMS)}"


def _layers(parent: Any, indent: str = "") -> Iterator[str]:
    """A line for each layer. Numbered blocks that are alike, as in a transformer, are written once."""

    def likeness(child: tuple[str, Any]) -> str:
        return repr(child[1]) if child[0].isdigit() else child[0]

    for _, alike in groupby(parent.named_children(), likeness):
        (name, layer), *rest = alike
        names = f"{name} to {rest[-1][0]}" if rest else name
        yield f"{indent}{names}: {type(layer).__name__}({layer.extra_repr()})"
        yield from _layers(layer, f"{indent}  ")
