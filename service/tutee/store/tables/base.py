"""What all tables share."""

from typing import Any

import msgspec
from sqlalchemy import JSON, Dialect, Double, ForeignKey, LargeBinary, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from tutee.core.data import Json

JSON_COLUMN = JSON(none_as_null=True)


class Base(DeclarativeBase):
    type_annotation_map = {  # noqa: RUF012
        Json: JSON_COLUMN,
        list[Any]: JSON_COLUMN,
        float: Double,
        str: Text,
        bytes: LargeBinary,
    }


def project_key() -> Mapped[int]:
    return mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)


class Typed(TypeDecorator[Any]):
    """A JSON column that holds values of one type, such as a dataclass. Assign a new value to change it."""

    impl = JSON_COLUMN
    cache_ok = True

    def __init__(self, value_type: Any) -> None:
        super().__init__()
        self.value_type = value_type

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return msgspec.to_builtins(value, str_keys=True)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else msgspec.convert(value, self.value_type, str_keys=True)
