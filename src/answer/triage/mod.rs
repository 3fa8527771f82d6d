//! What is wrong with the agent.
