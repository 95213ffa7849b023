"""ComfyUI's graphs: the house's own, and the Steward's exports with the prompt, seed and shape filled in."""

import copy
import json
import math
import re
from typing import Any

from hearth.house.errors import Invalid, TooLarge
from hearth.pictures.maker import Shape

Graph = dict[str, dict[str, Any]]
PLACEHOLDER = "{prompt}"
_LARGEST = 2 * 10**6
_TEXTS = ("text", "text_g", "text_l", "t5xxl", "clip_l", "prompt", "value")
_SEEDS = ("seed", "noise_seed")
_RATIOS = {"wide": 3 / 2, "tall": 2 / 3}


def usual_graph(checkpoint: str) -> Graph:
    side = 512 if re.search(r"v1[-_.]?[45]|sd[-_ ]?1[-_.]?[45]", checkpoint, re.IGNORECASE) else 1024
    sampling = {"seed": 0, "steps": 25, "cfg": 7, "sampler_name": "euler", "scheduler": "normal", "denoise": 1}
    links = {"model": ["1", 0], "positive": ["2", 0], "negative": ["3", 0], "latent_image": ["4", 0]}
    nodes: list[tuple[str, dict[str, Any]]] = [
        ("CheckpointLoaderSimple", {"ckpt_name": checkpoint}),
        ("CLIPTextEncode", {"text": PLACEHOLDER, "clip": ["1", 1]}),
        ("CLIPTextEncode", {"text": "", "clip": ["1", 1]}),
        ("EmptyLatentImage", {"width": side, "height": side, "batch_size": 1}),
        ("KSampler", sampling | links),
        ("VAEDecode", {"samples": ["5", 0], "vae": ["1", 2]}),
        ("SaveImage", {"images": ["6", 0], "filename_prefix": "hearth"}),
    ]
    return {str(number): {"class_type": kind, "inputs": inputs} for number, (kind, inputs) in enumerate(nodes, 1)}


def read_workflow(text: str) -> Graph:
    """Returns it with the placeholder where the prompt goes."""
    if len(text) > _LARGEST:
        raise TooLarge(f"A workflow can be at most {_LARGEST // 10**6} MB.")
    try:
        graph = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise Invalid("That workflow is not JSON. In ComfyUI, choose Workflow, then Export (API).") from None
    graph = graph.get("prompt", graph) if isinstance(graph, dict) else None
    if (
        not isinstance(graph, dict)
        or not graph
        or not all(isinstance(each, dict) and isinstance(each.get("inputs"), dict) for each in graph.values())
    ):
        raise Invalid("That is not a workflow in the API’s format. In ComfyUI, choose Workflow, then Export (API).")
    if not _has_placeholder(graph):
        for node in graph.values():
            guidance = node["inputs"].get("conditioning") if "Guider" in str(node.get("class_type")) else None
            _mark_prompt(graph, guidance or node["inputs"].get("positive"))
    if not _has_placeholder(graph):
        raise Invalid(f"The house cannot tell where the prompt goes. Write {PLACEHOLDER} there, and export it again.")
    return graph


def filled_in(graph: Graph, prompt: str, seed: int, shape: Shape) -> Graph:
    """A square order keeps the workflow's own size. The others keep its area."""
    graph = copy.deepcopy(graph)
    for node in graph.values():
        inputs = node["inputs"]
        for name, value in inputs.items():
            if isinstance(value, str):
                inputs[name] = value.replace(PLACEHOLDER, prompt)
            elif name == "batch_size" and isinstance(value, int):
                inputs[name] = 1
            elif name in _SEEDS and isinstance(value, int):
                inputs[name] = seed
            elif name in _SEEDS and isinstance(value, list) and value and str(value[0]) in graph:
                inputs[name] = seed  # in place of the node that would have given it
        size = [inputs.get("width"), inputs.get("height")]
        if (
            shape in _RATIOS
            and str(node.get("class_type")).startswith("Empty")
            and all(isinstance(each, int) and each > 0 for each in size)
        ):
            side, stretch = math.sqrt(math.prod(size)), math.sqrt(_RATIOS[shape])
            inputs["width"] = 64 * max(1, round(side * stretch / 64))
            inputs["height"] = 64 * max(1, round(side / stretch / 64))
    return graph


def takes_a_seed(graph: Graph) -> bool:
    return filled_in(graph, "", 0, "square") != filled_in(graph, "", 1, "square")


def _has_placeholder(graph: Graph) -> bool:
    return any(
        isinstance(value, str) and PLACEHOLDER in value for node in graph.values() for value in node["inputs"].values()
    )


def _mark_prompt(graph: Graph, link: object) -> None:
    """Follows a sampler's positive input back to the words."""
    for _ in graph:
        if not isinstance(link, list) or not link or not (node := graph.get(str(link[0]))):
            return
        inputs = node["inputs"]
        if typed := [name for name in _TEXTS if isinstance(inputs.get(name), str)]:
            inputs.update(dict.fromkeys(typed, PLACEHOLDER))
            return
        link = next(filter(None, map(inputs.get, ("positive", "conditioning", "conditioning_1", *_TEXTS))), None)
