"""Request body parsing in bounded memory."""

from codecs import BOM_UTF8

from pydantic import BaseModel

from server.limits import check_value_count


def parse_body(model: type[BaseModel], content: bytes) -> BaseModel:
    check_value_count(content)
    return model.model_validate_json(content.removeprefix(BOM_UTF8) or b"{}")
