"""Rewards and rollouts from ng for Python trainers."""

from ng_gym.client import Client, Score
from ng_gym.errors import NgError, RewardFailure

__all__ = ["Client", "NgError", "RewardFailure", "Score"]
