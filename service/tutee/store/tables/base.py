"""What all tables share."""

from typing import Any

from sqlalchemy import JSON, Double, ForeignKey, LargeBinary, Text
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
