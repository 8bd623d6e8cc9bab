"""Run an agent over cases, in the caller's own process."""

from evalhub.sdk.runner.agents import load_agent
from evalhub.sdk.runner.remote import model_agent, url_agent
from evalhub.sdk.runner.rows import Caller
from evalhub.sdk.runner.trials import run_agent

__all__ = ["Caller", "load_agent", "model_agent", "run_agent", "url_agent"]
