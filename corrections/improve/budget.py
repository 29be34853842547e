"""An LLM client that enforces an Improve run's cost and call limits."""

import threading
from typing import Any

from corrections.improve.models import ImproveRun
from corrections.test_set.llm_client import LLMClient
from corrections.test_set.llm_response import ChatCompletion, LLMError

# Fewer errors may come from one rejected conversation; this many indicate an outage.
MAX_CONSECUTIVE_ERRORS = 5
_NO_TOKEN_COUNTS_REASON = (
    "The model's server reports no token counts, so the cost can't be capped."
    " Unset the model's prices to cap the calls instead."
)


class StopImproveRun(Exception):
    """Ends the run. Not an `LLMError`, which the judge would treat as one case's error."""

    def __init__(self, outcome: str, reason: str = "") -> None:
        super().__init__(reason)
        self.outcome, self.reason = outcome, reason


class BudgetedLLMClient(LLMClient):
    """Each call is reserved first, so only calls in flight can exceed `max_cost_usd`."""

    def __init__(self, run: ImproveRun) -> None:
        super().__init__()
        self.run = run
        self.stop_error: StopImproveRun | None = None
        self.last_error = ""
        self._budget_lock = threading.Lock()
        self._reserved_call_count = self._consecutive_error_count = 0

    def abort_run(self, outcome: str, reason: str = "") -> StopImproveRun:
        """Reject further calls. Only the first `outcome` and `reason` are kept."""
        self.stop_error = self.stop_error or StopImproveRun(outcome, reason)
        self.stop()
        return self.stop_error

    def get_used_budget_fraction(self) -> float:
        """Return the larger of the call and cost fractions, and copy `usage` to `run`."""
        run, usage = self.run, self.usage
        run.model_calls = usage.calls
        run.input_tokens, run.output_tokens = usage.input_tokens, usage.output_tokens
        calls = self._reserved_call_count / run.max_model_calls if run.max_model_calls else 0
        return max(calls, (run.cost_usd or 0) / run.max_cost_usd)

    def reserve_call(self) -> None:
        with self._budget_lock:
            if self.stop_error or self.get_used_budget_fraction() >= 1:
                raise self.abort_run("capped", "The cap was reached before a change was proven.")
            self._reserved_call_count += 1

    def chat(
        self, messages: list[dict[str, Any]], tools: list[Any] | None = None
    ) -> ChatCompletion:
        try:
            reply = super().chat(messages, tools)
        except LLMError as error:
            with self._budget_lock:
                self._consecutive_error_count += 1
                if self.stop_error or self._consecutive_error_count >= MAX_CONSECUTIVE_ERRORS:
                    raise self.abort_run("failed", str(error)) from None
                self.last_error = str(error)
            raise
        self._consecutive_error_count = 0
        if self.run.cost_usd is not None and not self.reports_token_counts:
            raise self.abort_run("failed", _NO_TOKEN_COUNTS_REASON)
        return reply
