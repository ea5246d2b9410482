"""Measuring reviewers, the evaluator and the queue. The figures decide nothing, so only the front ends import this."""
