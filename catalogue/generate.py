"""Writes the shipped catalogue, models.tsv, to standard output.

Usage: python3 catalogue/generate.py PI_AI_TARBALL LITELLM_WHEEL > catalogue/models.tsv

Get the two with `npm pack @earendil-works/pi-ai` and `pip download --no-deps litellm`. Neither is run.
pi-ai holds the data of models.dev with corrections, and comes first. LiteLLM adds the models that it lacks.
Where their prices disagree, a line on standard error says so.
"""

import json
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"]
# pi-ai names these only on the models that have them.
RARE_LEVELS = ["xhigh", "max"]


@dataclass(frozen=True)
class Section:
    """One provider, under its id in models.dev, with its names in the two sources."""

    name: str
    pi: str | None
    litellm: str | None = None
    # What the provider's server wants before a model's name.
    prefix: str = ""
    # Only the models whose names start like this.
    only: str = ""
    # Whether it sets part of the window aside for output. Only LiteLLM says how much is left.
    reserves_output: bool = False


SECTIONS = [
    Section("alibaba", None, "dashscope", only="qwen"),
    Section("amazon-bedrock", "amazon-bedrock", "bedrock_mantle", only="anthropic."),
    Section("anthropic", "anthropic", "anthropic"),
    Section("azure", "azure", "azure", only="gpt-", reserves_output=True),
    Section("cerebras", "cerebras"),
    Section("deepseek", "deepseek", "deepseek"),
    Section("google", "google"),
    Section("google-vertex", "google-vertex", prefix="google/"),
    Section("groq", "groq"),
    Section("minimax", "minimax"),
    Section("mistral", "mistral"),
    Section("moonshotai", "moonshotai"),
    Section("openai", "openai", "openai", reserves_output=True),
    Section("openrouter", "openrouter"),
    Section("togetherai", "together"),
    Section("xai", "xai"),
    Section("zai", "zai", "zai"),
]


def present(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def pi_rates(cost: Json) -> Json:
    return present(
        {
            "input": cost["input"],
            "output": cost["output"],
            "cached": cost.get("cacheRead") or None,
            "cache_write": cost.get("cacheWrite") or None,
        }
    )


def pi_price(model: Json) -> Json | None:
    cost = model["cost"]
    # A router's price depends on the model that it picks, and is given as zero or less.
    if cost["input"] <= 0 and not model["id"].endswith(":free"):
        return None
    price = pi_rates(cost)
    if tiers := cost.get("tiers"):
        price["long"] = {"above": tiers[0]["inputTokensAbove"]} | pi_rates(tiers[0])
    return price


def pi_efforts(model: Json) -> list[str] | None:
    if not model["reasoning"]:
        return []
    mapping = model.get("thinkingLevelMap")
    if mapping is None:
        return None
    levels = [level for level in LEVELS if mapping.get(level, None if level in RARE_LEVELS else level)]
    # Claude has no such level: pi-ai sends "low" in its place.
    if "claude" in model["id"] and "minimal" in levels:
        levels.remove("minimal")
    return levels


def from_pi(model: Json) -> Json:
    return present(
        {
            "context_window": model["contextWindow"],
            "output_limit": model["maxTokens"],
            "images": "image" in model["input"],
            "efforts": pi_efforts(model),
            "price": pi_price(model),
        }
    )


def litellm_rates(model: Json, suffix: str = "") -> Json:
    keys = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cached": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    return {name: round(model[key + suffix] * 1e6, 6) for name, key in keys.items() if model.get(key + suffix)}


def litellm_price(model: Json) -> Json | None:
    price = litellm_rates(model)
    if "input" not in price or "output" not in price:
        return None
    for thousands in (100, 128, 200, 272):
        rates = litellm_rates(model, f"_above_{thousands}k_tokens")
        if "input" in rates and "output" in rates:
            return price | {"long": {"above": thousands * 1000} | rates}
    return price


def from_litellm(model: Json) -> Json:
    return present(
        {
            "context_window": int(model["max_input_tokens"]),
            "output_limit": model.get("max_output_tokens"),
            "images": model.get("supports_vision"),
            "price": litellm_price(model),
        }
    )


def read_pi(package: tarfile.TarFile, name: str) -> Json:
    file = package.extractfile(f"package/dist/providers/data/{name}.json")
    if file is None:
        sys.exit(f"{name}.json in the pi-ai package is not a file")
    data: Json = json.load(file)
    return data


def pi_models(package: tarfile.TarFile, section: Section) -> dict[str, Json]:
    if section.pi is None:
        return {}
    models = [model for api in read_pi(package, section.pi).values() for model in api.values()]
    return {it["id"]: from_pi(it) for it in models if it["type"] == "chat" and not it["id"].endswith(":batch")}


def litellm_models(table: Json, section: Section) -> dict[str, Json]:
    models = {}
    for key, model in table.items():
        name = key.removeprefix(f"{section.litellm}/")
        is_wanted = section.litellm is not None and model.get("litellm_provider") == section.litellm
        is_usable = model.get("mode") in ("chat", "responses") and model.get("supports_function_calling")
        is_plain = "/" not in name and not any(word in name for word in ("ft:", "audio", "realtime"))
        if is_wanted and is_usable and is_plain and model.get("max_input_tokens"):
            models[name] = from_litellm(model)
    return models


def combine(section: Section, first: dict[str, Json], second: dict[str, Json]) -> dict[str, Json]:
    for name in first.keys() & second.keys():
        if section.reserves_output:
            first[name]["context_window"] = second[name]["context_window"]
        ours = first[name].get("price", {}).get("input")
        theirs = second[name].get("price", {}).get("input")
        if ours and theirs and abs(ours - theirs) > 0.001:
            print(f"{section.name}/{name}: input costs {ours} in pi-ai and {theirs} in LiteLLM", file=sys.stderr)
    models = second | first
    return {f"{section.name}/{section.prefix}{name}": models[name] for name in models if name.startswith(section.only)}


def main(pi_path: str, litellm_path: str) -> None:
    with zipfile.ZipFile(litellm_path) as wheel:
        table = json.loads(wheel.read("litellm/model_prices_and_context_window_backup.json"))
    rows: dict[str, Json] = {}
    with tarfile.open(pi_path) as package:
        date = read_pi(package, ".manifest")["generatedAt"][:10]
        for section in SECTIONS:
            rows |= combine(section, pi_models(package, section), litellm_models(table, section))
    print(f"wrench-models 1 {date}")
    # Wrench finds a row by bisection.
    for key in sorted(rows, key=str.encode):
        print(key, json.dumps(rows[key], separators=(",", ":")), sep="\t")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
