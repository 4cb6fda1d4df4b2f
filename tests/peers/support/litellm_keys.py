"""Keys for LiteLLM's proxy. Its own budgets need a database, so the key `spent` raises what they raise."""

import litellm
from litellm.proxy._types import UserAPIKeyAuth


async def check(request, api_key):
    if api_key == "spent":
        raise litellm.BudgetExceededError(current_cost=11, max_budget=10)
    return UserAPIKeyAuth(api_key=api_key)
