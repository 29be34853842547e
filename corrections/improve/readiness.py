"""The preconditions for starting Improve on an agent, each with its remedy."""

from importlib.util import find_spec

from django.conf import settings

from corrections.improve.schemas import DEFAULT_MAX_MODEL_CALLS, Budget
from corrections.improve.selectors import get_described_version, get_improvable_corrections
from corrections.test_set.llm_client import is_llm_configured
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.services.test_runs import has_tool_calls
from kindgi_console.runs.models import PROMPTS_DIFFER, Agent
from kindgi_console.shapes.improve import Lack

# A run keeps every case in memory, and stores its proof in one transaction.
MAX_CASES = 2000
# The current instructions, one candidate, and that candidate's proof.
MIN_CALLS_PER_CASE = 3


def get_token_prices() -> tuple[float, float] | None:
    """Return USD per million input and output tokens, or None unless both are set."""
    prices = settings.MODEL_INPUT_PRICE, settings.MODEL_OUTPUT_PRICE
    return None if None in prices or not any(prices) else prices


def get_max_model_calls(budget: Budget) -> int | None:
    return budget.max_model_calls or (None if get_token_prices() else DEFAULT_MAX_MODEL_CALLS)


def get_missing_requirements(agent: Agent, budget: Budget) -> list[Lack]:
    requirements: list[Lack] = []

    def add_requirement(key: str, missing: str, fix: str) -> None:
        requirements.append({"key": key, "missing": missing, "fix": fix})

    if not is_llm_configured():
        add_requirement(
            "model",
            "The server has no model.",
            "Set KINDGI_MODEL_URL and KINDGI_MODEL to an OpenAI-compatible endpoint, with"
            " KINDGI_MODEL_KEY if it needs one, and restart the server.",
        )
    if not find_spec("gepa"):
        add_requirement(
            "library",
            "The search library is not installed.",
            "Add the models extra: in the console's checkout, run pip install '.[models]'.",
        )
    version = get_described_version(agent, agent.running_version)
    if not version.known_instructions:
        if version.prompt_digest == PROMPTS_DIFFER:
            missing = (
                f"The runs of {version.version} have different system prompts, which may hold a"
                " customer's data."
            )
            fix = "Register the version with its instructions: kindgi agents register."
        else:
            missing = f"The instructions of {version.version} are not known."
            fix = "Send its system prompt with its runs, or use kindgi agents register."
        add_requirement("instructions", missing, fix)
    if not version.known_tools and has_tool_calls(agent):
        add_requirement(
            "tools",
            f"This agent calls tools, but none is known for {version.version}.",
            "Send a run of that version with its tools, or use kindgi agents register.",
        )
    if not get_improvable_corrections(agent).exists():
        add_requirement(
            "corrections",
            "No open correction of this agent is sorted to Improve.",
            "Mark an answer wrong, or hand a correction to Improve in To fix.",
        )
    case_count = TestSet.from_agent(agent).count_cases()["active"]
    max_calls = get_max_model_calls(budget)
    if case_count > MAX_CASES:
        add_requirement(
            "cases",
            f"The test set has {case_count:,} cases; Improve takes at most {MAX_CASES:,}.",
            "Retire the cases that no longer matter.",
        )
    elif max_calls and max_calls < (min_calls := case_count * MIN_CALLS_PER_CASE):
        add_requirement(
            "budget",
            f"The test set needs at least {min_calls:,} model calls, and the cap is {max_calls:,}.",
            "Raise the cap on model calls, or set the model's prices to cap the cost instead.",
        )
    return requirements
