"""Prediction routes."""

from collections.abc import Sequence

from server.endpoints import RequestContext, Routes
from server.fields import JobId, RequestWeb, RequestWebs, check_model_name
from webcore.operations import prediction
from webcore.operations.prediction import PredictionResult
from webcore.parameters.base import Model
from webcore.parameters.prediction import Prediction
from webcore.web import Web

routes = Routes()


class PredictOptions(Model):
    options: Prediction = Prediction()
    trained: JobId | None = None
    """A finished train job, whose model is used instead of the one that `options` names."""


class PredictRequest(PredictOptions):
    web: RequestWeb


class PredictBatchRequest(PredictOptions):
    webs: RequestWebs


class PredictionBatchResponse(Model):
    results: list[PredictionResult]


def _predict_webs(
    context: RequestContext, webs: Sequence[Web], request: PredictOptions
) -> list[PredictionResult]:
    check_model_name(request.options.model)
    model_path = (
        context.jobs.get_output_directory(request.trained, "train", "trained") if request.trained else None
    )
    return prediction.predict(webs, request.options, context.progress, context.worker_count, model_path)


@routes.post("/v1/predict")
def predict_web(context: RequestContext, body: PredictRequest) -> PredictionResult:
    """Estimate a web's strength and toughness. `source` says whether a model or the simulator answered."""
    return _predict_webs(context, [body.web], body)[0]


@routes.post("/v1/predict/batch")
def predict_batch(context: RequestContext, body: PredictBatchRequest) -> PredictionBatchResponse:
    """Estimate several webs, in order."""
    return PredictionBatchResponse(results=_predict_webs(context, body.webs, body))
