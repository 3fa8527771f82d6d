"""The parts of scripts/collector_gate.py."""
