"""MLflow's spans, in which every value is JSON text."""

from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._dialects.payloads import decode

_TYPE, _INPUT, _OUTPUT = "mlflow.spanType", "mlflow.spanInputs", "mlflow.spanOutputs"
_ROLES = {
    "AGENT": Role.AGENT,
    "CHAIN": Role.CHAIN,
    "WORKFLOW": Role.CHAIN,
    "UNKNOWN": Role.CHAIN,
    "LLM": Role.MODEL,
    "CHAT_MODEL": Role.MODEL,
    "TOOL": Role.TOOL,
    "RETRIEVER": Role.RETRIEVAL,
    "GUARDRAIL": Role.GUARDRAIL,
    "EVALUATOR": Role.GUARDRAIL,
}

MLFLOW = Dialect(
    name="MLflow",
    marks=frozenset({_TYPE}),
    role=lambda span: _ROLES.get(str(decode(span.attributes.get(_TYPE)))),
    switch="record the spans' inputs and outputs, as @mlflow.trace does",
    traces_any_function=True,
    model=(lambda span: decode(span.attributes.get("mlflow.llm.model")),),
    given=(_INPUT,),
    returned=(_OUTPUT,),
    arguments=(_INPUT,),
    result=(_OUTPUT,),
)
