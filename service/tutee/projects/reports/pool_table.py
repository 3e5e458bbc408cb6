"""The filled-in pool as a table: its nested rows, flattened into columns."""

from collections.abc import Sequence

from tutee.core.data import Json
from tutee.formats.tables import entry_text, joined, normalised_names, record_entries

UNKNOWN = "(unknown)"  # In the cell of a label that nobody looked for. An empty cell says that the text has none.
_OWN_COLUMNS = ("id", "filled_by", "certainty", "problem")


def flatten(rows: Sequence[Json], labels: Sequence[str]) -> list[Json]:
    """The task's id and data, then who filled it in, each label's values and certainties, and other answers.

    A column whose name is taken gets its group's in front, as in `data.id`.
    """
    value_names = dict.fromkeys([*labels, *(name for row in rows for name in row["values"])])
    whole_values = (key for row in rows for key, value in row.items() if isinstance(value, str))  # Such as `tree`.
    plain = dict.fromkeys([*_OWN_COLUMNS, *(key for key in whole_values if key not in value_names)])
    taken = set(plain)

    def headings(group: str, names: Sequence[str]) -> dict[str, str]:
        chosen = {}
        for name in dict.fromkeys(names):
            chosen[name] = f"{group}.{name}" if name in taken else name
            taken.update((chosen[name], f"{chosen[name]} value", f"{chosen[name]} certainty"))
        return chosen

    values = headings("values", list(value_names))
    data = headings("data", [name for row in rows for name in row["data"]])
    answers = headings("answers", [name for row in rows for name in row["answers"]])

    typed = normalised_names(rows)

    def flat(row: Json) -> Json:
        line = {"id": row["id"]}
        line |= {heading: row["data"].get(name) for name, heading in data.items()}
        line |= {name: row.get(name) for name in plain}
        for name, heading in values.items():
            record = row.get("record", {})
            entries = record_entries(record, name) if name in record else row["values"].get(name, [])
            line[heading] = UNKNOWN if name in row["unknown"] else joined([entry_text(entry) for entry in entries])
            if name in typed:
                line[f"{heading} value"] = joined([entry["value"] for entry in entries])
            line[f"{heading} certainty"] = joined([entry["certainty"] for entry in entries])
        return line | {heading: joined(row["answers"].get(name, [])) for name, heading in answers.items()}

    return [flat(row) for row in rows]
