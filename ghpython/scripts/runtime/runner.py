"""Calls a component's `solve` with its inputs, and converts exceptions to runtime messages."""

import re
from typing import Any, Callable

from Grasshopper.Kernel import GH_Component

from runtime.context import ComponentContext, unwrap_interface
from runtime.document import to_si
from runtime.encoding import TEXT_TYPES
from runtime.errors import ComponentError, ResultPending
from runtime.launcher import ensure_server_running
from runtime.trees import flatten_branches, get_branches

INTERNAL_ERROR_MESSAGE = "Internal error in Webcore: %r. Check the inputs, and report it if it persists."


def get_port_items(port, value, whole_trees):
    # type: (dict[str, Any], Any, bool) -> list[Any]
    if whole_trees:
        return flatten_branches(get_branches(value))
    return list(value or []) if port["access"] == "list" else [value]


def split_input_text(port, text):
    # type: (dict[str, Any], str) -> list[str]
    """Split `text` into items: by default a panel outputs all its lines as one string."""
    text = text.strip().lower() if "choices" in port else text.strip()
    if port["access"] == "item":
        return [text]
    separator = r"(?<=[A-Za-z])[\s,;]+|\s*\n\s*" if "choices" in port or "measure" in port else r"\s*\n\s*"
    return [part for part in re.split(separator, text) if part]


def convert_port_value(port, value, items):
    # type: (dict[str, Any], Any, list[Any]) -> Any
    if port["access"] == "tree":
        return get_branches(value)
    if port["access"] == "item" and len(items) > 1:
        raise ComponentError("Input '%s' takes one value, but got %d." % (port["name"], len(items)))
    if all(item is None for item in items):
        return [] if port["access"] == "list" else port.get("default")
    for index, item in enumerate(items):
        if item is None:
            raise ComponentError(
                "Item %d of input '%s' is null. Clean the list first." % (index, port["name"])
            )
    items = [
        part
        for item in items
        for part in (split_input_text(port, item) if isinstance(item, TEXT_TYPES) else [item])
    ]
    if "measure" in port:
        items = [to_si(item, port["measure"]) for item in items]
    return items if port["access"] == "list" else items[0]


def detect_button_press(context, name, is_down):
    # type: (ComponentContext, str, bool) -> bool
    """Detect a rising edge. A toggle that is on when the definition opens does not count."""
    was_down = context.state.get("press." + name, True)
    context.state["press." + name] = is_down
    is_pressed = is_down and not was_down
    context.pressed_buttons = context.pressed_buttons or is_pressed
    return is_pressed


def collect_arguments(context, layout, values):
    # type: (ComponentContext, dict[str, Any], list[Any]) -> dict[str, Any]
    """Return the arguments of `solve`. Option ports are collected in `options`."""
    ports = layout["inputs"]
    port_items = [get_port_items(port, value, layout["whole_trees"]) for port, value in zip(ports, values)]
    arguments = {}
    for port, items in zip(ports, port_items):
        if port.get("button"):
            arguments[port["name"]] = detect_button_press(context, port["name"], any(items))
    for port, value, items, parameter in zip(ports, values, port_items, context.component.Params.Input):
        name = port["name"]
        if port.get("button"):
            continue
        # An input that failed upstream must not fall back to its default.
        if all(item is None for item in items):
            if parameter.SourceCount > 0:
                raise ResultPending("Input '%s' is wired, but has no data yet." % name)
            if port.get("required"):
                raise ResultPending("Input '%s' needs a wire." % name)
        argument = convert_port_value(port, value, items)
        if "option" not in port:
            arguments[name] = argument
            continue
        options = arguments.setdefault("options", {})
        if argument is not None and argument != []:
            options[port["option"]] = argument
    return arguments


def call_solve(context, solve, layout, values):
    # type: (ComponentContext, Callable[..., dict[str, Any]], dict[str, Any], list[Any]) -> dict[str, Any]
    try:
        arguments = collect_arguments(context, layout, values)
    except (ComponentError, ResultPending):
        context.cancel_task("background_request")
        raise
    try:
        return solve(context, **dict(layout["constants"], **arguments))
    except ComponentError as error:
        if error.code != "unreachable" or context.client is None:
            raise
        pending = ensure_server_running(context.client)
        context.schedule_poll()
        raise pending


def run_component(component, solve, layout, values):
    # type: (GH_Component, Callable[..., dict[str, Any]], dict[str, Any], list[Any]) -> list[Any]
    context = ComponentContext(unwrap_interface(component), layout["version"])
    context.set_label("")
    outputs, error_message = {}, None
    # Releasing a button triggers another solution, which would clear the error of the press.
    previous_error = context.state.pop("failed_press", None)
    try:
        outputs = call_solve(context, solve, layout, values)
    except ResultPending as pending:
        context.set_label(pending.label)
        if previous_error is None:
            (context.add_remark if pending.label else context.add_warning)(pending.text)
    except ComponentError as error:
        error_message = error.text
    except Exception as error:
        error_message = INTERNAL_ERROR_MESSAGE % error
    if context.pressed_buttons:
        context.state["failed_press"], previous_error = error_message, None
    message = error_message or previous_error
    if message:
        context.add_error(message)
    return [[] if outputs.get(name) is None else outputs[name] for name in layout["outputs"]]
