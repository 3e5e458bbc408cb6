"""Write docs/licences.md from the metadata of the installed packages. Run it after a change to the dependencies.

python deploy/licences.py
"""

from importlib.metadata import PackageMetadata, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tutee.encoders.pretrained import SOURCES
from tutee.encoders.sentences import SENTENCE_ENCODERS

PAGE = Path(__file__).parents[1] / "docs" / "licences.md"
MARK = "<!-- deploy/licences.py writes the rest of this page. -->\n"

# As each model's card states it. A model that is missing here stops the script.
_MODELS = {
    "distilbert/distilroberta-base": "Apache-2.0",
    "FacebookAI/xlm-roberta-base": "MIT",
    "sentence-transformers/all-MiniLM-L6-v2": "Apache-2.0",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "Apache-2.0",
}
# Packages whose metadata names no licence, as their own licence files state it.
_UNSTATED = {"conllu": "MIT", "label-studio-sdk": "Apache-2.0"}


def required(extra: str = "") -> set[str]:
    """The packages that installing tutee with an extra brings in on this platform."""
    seen, waiting = set(), [("tutee", extra)]
    while waiting:
        name, wanted = waiting.pop()
        if (name, wanted) not in seen:
            seen.add((name, wanted))
            for need in map(Requirement, distribution(name).requires or ()):
                if not need.marker or need.marker.evaluate({"extra": wanted}):
                    waiting += [(canonicalize_name(need.name), each) for each in ("", *need.extras)]
    return {name for name, _ in seen} - {"tutee"}


def licence_of(metadata: PackageMetadata) -> str:
    classifiers = [each for each in metadata.get_all("Classifier", []) if each.startswith("License ::")]
    free_text = (metadata.get("License") or "").strip()
    named = [each.rpartition(" :: ")[2] for each in classifiers if each != "License :: OSI Approved"]
    is_a_name = "\n" not in free_text and len(free_text) < 60 and free_text not in ("UNKNOWN", "Dual License")
    stated = metadata.get("License-Expression") or (is_a_name and free_text) or " or ".join(named)
    return stated or _UNSTATED[canonicalize_name(metadata["Name"])]


def packages_table(names: set[str]) -> list[str]:
    by_licence: dict[str, list[str]] = {}
    for name in sorted(names):
        by_licence.setdefault(licence_of(distribution(name).metadata), []).append(name)
    rows = (f"| {licence} | {', '.join(by_licence[licence])} |" for licence in sorted(by_licence, key=str.casefold))
    return ["| licence, as the package states it | packages |", "| --- | --- |", *rows]


def generated() -> str:
    models = [(f"`{name}`, words", source.repository) for name, source in SOURCES.items()]
    models += [(f"`{name}`, whole texts", source.repository) for name, source in SENTENCE_ENCODERS.items()]
    lines = ["", "## Models", "", "| encoder | model on Hugging Face | licence |", "| --- | --- | --- |"]
    lines += [f"| {use} | {model} | {_MODELS[model]} |" for use, model in models]
    lines += ["", "## Python packages", "", *packages_table(required())]
    lines += ["", "## With the extra `spacy`", "", *packages_table(required("spacy") - required())]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generated(), encoding="utf-8")
