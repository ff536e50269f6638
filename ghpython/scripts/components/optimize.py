"""A design search, run as a server job."""

from typing import Any

from Grasshopper.Kernel.Data import GH_Path

from runtime.context import ComponentContext
from runtime.encoding import encode_json, omit_unset_fields
from runtime.errors import ComponentError, ResultPending
from runtime.jobs import Job, find_job, submit_job
from runtime.metrics import format_metric
from runtime.serialization import get_wire_payload, serialize_wire
from runtime.trees import build_tree

SEARCH_POLL_MILLISECONDS = 1000
DEFAULT_METRICS = ("first_break_load", "mass", "sag", "safety_factor")


def resolve_search_job(context, body, start):
    # type: (ComponentContext, dict[str, Any], bool) -> Job | None
    """Return the job for `body`, including one from an earlier session. Submit it if `start`."""
    previous_job, request = context.state.get("search"), (context.server.address, encode_json(body))
    if start:
        job = submit_job(context.server, "optimize", body)
    elif previous_job is not None and context.state["request"] == request:
        job = Job(context.server, previous_job.status)
    else:
        job = find_job(context.server, "optimize", body)
    if job is not None:
        if previous_job is not None and previous_job.path != job.path:
            context.cancel_task("search")
        context.state.update(search=job, request=request)
    return job


def format_front_table(front):
    # type: (dict[str, Any]) -> str
    names = list(front["objectives"])
    names += [name for name in DEFAULT_METRICS if name not in names and front["base"][name] is not None]

    def format_row(row_label, design):
        # type: (str, dict[str, Any]) -> str
        ratios = {} if design is front["base"] else design["ratio"]
        cells = [
            "%s %s" % (name.replace("_", " "), format_metric(name, design[name], front["units"].get(name)))
            + (" (x%.2f)" % ratios[name] if name in ratios else "")
            for name in names
            if design[name] is not None
        ]
        cells += [
            "%s x%.2f" % (name.replace("_", " "), ratio)
            for name, ratio in sorted(design["comparison_ratio"].items())
            if ratios and name not in names
        ]
        violations = ["violates " + name for name in design["unmet"]]
        title = ", ".join(filter(None, [design["name"], design["role"]]))
        return "%s %s: %s" % (row_label, title, ", ".join(cells + violations))

    rows = [format_row("%d" % index, design) for index, design in enumerate(front["designs"])]
    title = "Simulated, %(test)s test, %(material)s, %(evaluations)d designs tried" % front
    return "\n".join([title, format_row("-", front["base"])] + rows + front["notes"])


def solve(context, web, start, stop, test, constraints, options):
    # type: (ComponentContext, str, bool, bool, str | None, str | None, dict[str, Any]) -> dict[str, Any]
    options.update(
        omit_unset_fields(
            simulation=None if test is None else get_wire_payload("test", test),
            constraints=None if constraints is None else get_wire_payload("constraints", constraints),
        )
    )
    body = {"web": get_wire_payload("web", web), "options": options, "name": context.component.NickName}
    job = resolve_search_job(context, body, start)
    if stop and "search" in context.state:
        context.state["search"].cancel()
    if job is None:
        hint = " The search for the earlier inputs is kept: restore them to see it." * (
            "search" in context.state
        )
        raise ResultPending("Press start to search." + hint, "Press start")
    try:
        job.refresh_status()
    except ComponentError as error:
        if error.code == "not_found":
            del context.state["search"]
            raise ComponentError("The search was deleted on the server. Press start to run it again.")
        raise
    if job.is_running:
        context.schedule_poll(SEARCH_POLL_MILLISECONDS)
    elif job.status["state"] == "cancelled":
        context.add_remark("Stopped early, with the best so far. Press start to resume.")
    context.set_label(job.format_progress() if job.is_running else job.status["state"].capitalize())
    outputs = {"progress": 1.0 if job.status["state"] == "done" else job.get_completed_fraction()}  # type: dict[str, Any]
    front = job.status["front"]
    if front is None:
        return outputs
    designs = front["designs"]
    if not designs and not job.is_running:
        context.add_warning(" ".join(["The search found no design."] + front["notes"]))

    def build_objective_tree(records):
        # type: (list[dict[str, Any]]) -> Any
        return build_tree(
            [
                (GH_Path(index), [record.get(name) for name in front["objectives"]])
                for index, record in enumerate(records)
            ]
        )

    outputs.update(
        search=serialize_wire("search", {"path": job.path, "count": len(designs)}) if designs else None,
        figures=build_objective_tree(designs),
        gains=build_objective_tree([design["ratio"] for design in designs]),
        report=format_front_table(front),
        page=context.server.address + job.path + "/files/report.html"
        if "report.html" in job.status["files"]
        else None,
    )
    return outputs
