from .errors import Cancelled, InputError, SolveError, WebcoreError
from .io.surfaces import read_anchor_options
from .materials import Material, get_material
from .mechanics.loading.results import LoadResult
from .mechanics.results import FailurePath, State, StrainResult
from .operations.dataset import DatasetSummary, create_dataset
from .operations.design_results import read_design
from .operations.export import ExportSummary, save_web
from .operations.form_finding import FormResult, FormSummary, find_form
from .operations.generation import generate
from .operations.impact import ImpactResult, simulate_impact
from .operations.installation import InstallationResult, generate_installation
from .operations.installation_files import save_installation
from .operations.joint_efficiency import resolve_layer_joint_efficiency
from .operations.materials import material_from_sheet, read_material
from .operations.modal import ModalResult, compute_modes
from .operations.optimization import optimize
from .operations.prediction import PredictionResult, predict
from .operations.proposal import ProposalResult, propose_design
from .operations.reading import ImportResult, import_web, read_web, web_from_curves
from .operations.schemas.designs import Design, OptimizationResult
from .operations.schemas.simulation import LoadSummary, StrainSummary
from .operations.simulation import SimulationResult, simulate, simulate_many
from .operations.training import EvaluationResult, TrainingResult, evaluate, train
from .parameters.constraints import Constraints, Volume
from .parameters.dataset import Dataset
from .parameters.export import Export
from .parameters.form_finding import FormFinding
from .parameters.generation import Generation
from .parameters.impact import Impact
from .parameters.installation import Installation
from .parameters.materials import DataSheet
from .parameters.modal import ModalAnalysis
from .parameters.optimization import DesignProposal, Optimization
from .parameters.prediction import Prediction
from .parameters.reading import Curves, ReadOptions
from .parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation
from .parameters.training import Evaluation, Training
from .web import Box, Web

__version__: str
__all__ = [
    "AreaLoad",
    "Box",
    "Cancelled",
    "Constraints",
    "Curves",
    "DataSheet",
    "Dataset",
    "DatasetSummary",
    "Design",
    "DesignProposal",
    "Evaluation",
    "EvaluationResult",
    "Export",
    "ExportSummary",
    "FailurePath",
    "FormFinding",
    "FormResult",
    "FormSummary",
    "Generation",
    "Impact",
    "ImpactResult",
    "ImportResult",
    "InputError",
    "Installation",
    "InstallationResult",
    "LoadCase",
    "LoadResult",
    "LoadSummary",
    "Material",
    "ModalAnalysis",
    "ModalResult",
    "MovingLoad",
    "Optimization",
    "OptimizationResult",
    "PointLoad",
    "Prediction",
    "PredictionResult",
    "ProposalResult",
    "ReadOptions",
    "Simulation",
    "SimulationResult",
    "SolveError",
    "State",
    "StrainResult",
    "StrainSummary",
    "Training",
    "TrainingResult",
    "Volume",
    "Web",
    "WebcoreError",
    "compute_modes",
    "create_dataset",
    "evaluate",
    "find_form",
    "generate",
    "generate_installation",
    "get_material",
    "import_web",
    "material_from_sheet",
    "optimize",
    "predict",
    "propose_design",
    "read_anchor_options",
    "read_design",
    "read_material",
    "read_web",
    "resolve_layer_joint_efficiency",
    "save_installation",
    "save_web",
    "simulate",
    "simulate_impact",
    "simulate_many",
    "train",
    "web_from_curves",
]
