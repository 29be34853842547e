"""The refund agent's tools, declared as OpenAI functions."""

from typing import Any

from kindgi_console.demo.shop import POLICIES


def _build_object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _build_tool(name: str, description: str, **parameters: Any) -> dict[str, Any]:
    function = {
        "name": name,
        "description": description,
        "parameters": _build_object_schema(**parameters),
    }
    return {"type": "function", "function": function}


def _build_enum_schema(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


_ORDER = {"type": "string", "description": "The order number, such as A-1042."}
_AMOUNT = {"type": "number", "description": "In dollars."}
_SKU = {"type": "string", "description": "The item's code on the order."}

_ITEM = _build_object_schema(sku=_SKU, quantity={"type": "integer"})
_SHIPPING = _build_object_schema(
    speed=_build_enum_schema("standard", "express"), signature={"type": "boolean"}
)
_REASON = _build_enum_schema("over-limit", "complaint", "other")

TOOLS = [
    _build_tool(
        "lookup-order", "Read an order: its status, items and what was paid.", orderId=_ORDER
    ),
    _build_tool(
        "check-policy", "Read one of the shop's policies.", topic=_build_enum_schema(*POLICIES)
    ),
    _build_tool("refund", "Pay money back to the customer.", orderId=_ORDER, amount=_AMOUNT),
    _build_tool("offer-store-credit", "Issue a store credit code.", orderId=_ORDER, amount=_AMOUNT),
    _build_tool(
        "email-return-label",
        "Email a prepaid label for sending items back.",
        orderId=_ORDER,
        items={"type": "array", "items": _ITEM},
    ),
    _build_tool(
        "send-replacement",
        "Ship a new item at no charge.",
        orderId=_ORDER,
        sku=_SKU,
        shipping=_SHIPPING,
    ),
    _build_tool("cancel-order", "Cancel an order that has not shipped.", orderId=_ORDER),
    _build_tool("escalate", "Hand the request to the order desk.", orderId=_ORDER, reason=_REASON),
]
