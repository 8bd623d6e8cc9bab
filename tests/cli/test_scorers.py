import json
import shutil
from pathlib import Path

import pytest

CHECKS = """
import asyncio, os, re, time
import numpy

LIMIT = 3

def helper(text):
    return len(text) > LIMIT

def long_enough(case, trace):
    assert trace["tool_calls"] == []
    return helper(trace["final_answer"]), "Too short."

async def wild(case, trace):
    await asyncio.sleep(0)
    return eval(case["input"])
"""


def write(evalhub, scorers, questions, more="", answer="Long enough."):
    rows = [{"case_id": f"c{n}", "input": text, "final_answer": answer} for n, text in enumerate(questions)]
    (evalhub.folder / "traces.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (evalhub.folder / "checks.py").write_text(CHECKS)
    named = "".join(f'{name} = "checks:{name}"\n' for name in scorers)
    (evalhub.folder / "evalhub.toml").write_text(f"[scorers]\n{named}{more}")


def test_a_bad_scorer_costs_only_its_own_result(evalhub):
    outputs = {
        "True": ("pass", True),
        "False, 'No.'": ("fail", False),
        "numpy.float32(0.5)": ("pass", 0.5),
        "numpy.bool_(False)": ("fail", False),
        "None": ("pass", None),
        "1 / 0": ("unscored", "ZeroDivisionError"),
        "float('nan')": ("unscored", "It returned nan"),
        "'0.5'": ("unscored", "It returned '0.5'"),
        "1e200": ("unscored", "too large"),
        "time.sleep(60)": ("unscored", "did not return within 1 seconds"),
        "os._exit(7)": ("unscored", "exit code 7"),
    }
    write(evalhub, ["long_enough", "wild"], outputs, "[agent]\ntimeout = 1")
    results = evalhub.json("run", "--traces", "traces.jsonl")["results"]
    for result, (verdict, value) in zip(results, outputs.values(), strict=True):
        assert (result["verdict"], result["scores"]["long_enough"]) == (verdict, True)
        assert value in result["reasons"][0] if verdict == "unscored" else result["scores"].get("wild") == value


def test_a_changed_scorer_needs_a_rescore_and_a_comment_does_not(evalhub):
    write(evalhub, ["long_enough"], ["One?", "Two?"])
    first = evalhub.json("run", "--traces", "traces.jsonl", "--name", "first")
    (evalhub.folder / "checks.py").write_text(CHECKS.replace("    assert", "    # Why.\n    assert") + "OTHER = 1")
    assert evalhub.json("rescore", "first", "--name", "same")["scorecard"] == first["scorecard"]

    (evalhub.folder / "checks.py").write_text(CHECKS.replace("LIMIT = 3", "LIMIT = 30"))
    stricter = evalhub.json("rescore", "first", "--name", "stricter")
    assert (first["summary"]["passed"], stricter["summary"]["failed"]) == (2, 2)
    assert evalhub.json("gate", "stricter", "--baseline", "first", expect=3)["outcome"] == "inconclusive"
    assert "not the ones" in evalhub("resume", "first", expect=2).stderr

    assert "scorers" not in evalhub.json("config", "push")
    (evalhub.folder / "evalhub.toml").unlink()
    assert evalhub.json("rescore", "stricter", "--name", "elsewhere")["summary"]["failed"] == 2


def test_resume_tries_a_failed_scorer_again(evalhub):
    write(evalhub, ["wild"], ["bool(os.environ['READY'])", "True"])
    assert evalhub.json("run", "--traces", "traces.jsonl", "--name", "r")["summary"]["unscored"] == 1
    evalhub.env["READY"] = "1"
    assert evalhub.json("resume", "r")["summary"]["passed"] == 2


@pytest.mark.parametrize(("name", "words"), [("absent", "absent"), ("helper", "takes a case and a trace")])
def test_a_scorer_that_cannot_be_loaded_stops_the_command_before_the_run(evalhub, name, words):
    write(evalhub, [name], ["One?"])
    assert words in evalhub("run", "--traces", "traces.jsonl", "--name", "r", expect=2).stderr
    evalhub("report", "r", expect=2)


def test_the_rag_example_passes_and_then_fails_its_gate(evalhub):
    shutil.copytree(Path(__file__).parents[2] / "examples/rag-bot", evalhub.folder, dirs_exist_ok=True)
    before = evalhub.json("run", "--agent", "bot:answer", "--name", "before")["summary"]
    assert (before["passed"], {name: score["mean"] for name, score in before["scores"].items()}) == (
        5,
        {"recall": 1, "grounded": 1},
    )
    evalhub.env["RAG_BOT_REGRESSED"] = "1"
    evalhub("run", "--agent", "bot:answer", "--name", "after")
    assert "✕ scores.grounded" in evalhub("gate", "after", "--baseline", "before", expect=1).stdout
