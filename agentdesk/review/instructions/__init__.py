"""What reviewers are asked: their roles, the rubric and the prompt."""
