"""Rewards and rollouts from ng for Python trainers."""
