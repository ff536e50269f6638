"""`webcore optimize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from webcore.cli.console import (
    CPU_COUNT,
    DeviceOption,
    JsonFlag,
    OverwriteFlag,
    WorkerCount,
    print_note,
    show_progress,
)
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPath, read_input_web
from webcore.cli.search_arguments import (
    DEFAULT_CONSTRAINT_ARGUMENTS,
    DEFAULT_SEARCH_ARGUMENTS,
    ConstraintArguments,
    SearchArguments,
)
from webcore.cli.simulation_arguments import DEFAULT_SIMULATION_ARGUMENTS, SimulationArguments

if TYPE_CHECKING:
    from webcore.operations.schemas.designs import OptimizationResult


def optimize(
    web: WebPath,
    /,
    *,
    out: Annotated[Path, Parameter(help="The directory for the designs. The same command resumes from it.")],
    threads: WorkerCount = CPU_COUNT,
    device: DeviceOption = "auto",
    search_arguments: SearchArguments = DEFAULT_SEARCH_ARGUMENTS,
    constraint_arguments: ConstraintArguments = DEFAULT_CONSTRAINT_ARGUMENTS,
    simulation_arguments: SimulationArguments = DEFAULT_SIMULATION_ARGUMENTS,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Search for better designs, and check them in the simulator. Ctrl-C keeps the best so far."""
    from webcore.operations import optimization

    simulation, constraints = simulation_arguments.to_simulation(), constraint_arguments.to_constraints()
    import_result = read_input_web(web, read_arguments)
    options = search_arguments.to_optimization(
        simulation_arguments.apply_layer_options(simulation, [import_result]), constraints
    )
    option_files = [
        path for path in (simulation_arguments.cases_file, constraint_arguments.constraints_file) if path
    ]
    with show_progress() as progress:
        result = optimization.optimize(
            import_result.web,
            options,
            out,
            progress,
            threads,
            name=import_result.name,
            model_path=search_arguments.model_path,
            inputs=(*import_result.paths, *option_files),
            overwrite=overwrite,
            device=device,
        )
    print_optimization_result(result, out, as_json)


def print_optimization_result(result: OptimizationResult, output_path: Path, as_json: bool) -> None:
    from webcore.operations.design_tables import format_comparison_rows, format_metric_rows

    for note in result.notes:
        print_note(note)
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        print(result.describe_conditions())
        _print_table(format_metric_rows(result, brief=True))
        print(result.describe_verification())
        if result.status == "finished":
            print("\nIn other tests:")
            _print_table(format_comparison_rows(result))
            print(result.describe_comparison())
    print_note(f"Wrote report.html, pareto.3dm and a directory for each design in {output_path}")
    if result.status == "cancelled":
        raise KeyboardInterrupt


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
