"""doccano's examples, a file for each coder."""

from collections.abc import Iterator

from gtheory.io.table import as_text
from gtheory.io.tools.entries import REGIONS, Entry, Export, answer, unpacked


def owns(export: Export) -> bool:
    keys = set(export.keys)
    return {"id", "Comments"} <= keys and bool(keys & {"text", "data"}) and bool(keys & {"label", "cats", "entities"})


def read(export: Export) -> Iterator[Entry]:
    for example in export:
        # An imported file's other fields come back beside doccano's own, and may have any of these names.
        names = ("cats", "label", "labels") if "entities" in example else ("label", "cats", "labels")
        if "entities" in example and not example.keys() & set(names):
            yield REGIONS if example["entities"] else "unseen"
            continue
        yield from [REGIONS] if "cats" in example and example.get("entities") else []
        label = unpacked(example[next((key for key in names if key in example), "label")])
        label = label.split("#") if isinstance(label, str) and label else label  # CSV joins labels with #
        content = as_text(example.get("text") or example.get("data"))
        yield answer(example["id"], export.stem, "", label, content=content, may_be_text=True) if label else "unseen"
