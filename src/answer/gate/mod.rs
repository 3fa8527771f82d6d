//! Expectations of what the agent does, and budgets against a baseline.
