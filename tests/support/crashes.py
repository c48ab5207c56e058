"""Invented submissions with failed runs."""

import json

from builders import measured


def with_failures(folder, *, keep_runs=False, **match):
    """A compliant submission, in which mine scores 0.6 and dueling 0.5, with the matching runs failed."""
    draft = measured()
    failed = [
        {key: run[key] for key in ("format", "algorithm", "regime", "task", "seed")} for run in draft.find(**match)
    ]
    if not keep_runs:
        draft.drop(**match)
    draft.write(folder)
    for name in ("failures", "logs"):
        (folder / name).mkdir()
    for index, run in enumerate(failed):
        (folder / f"failures/{index}.json").write_text(json.dumps(run | {"cause": "its loss is <nan>"}))
        (folder / f"logs/{index}.log").write_text("Traceback")
    return folder


def objections(report):
    return {each.rule: each for each in report.findings if each.level == "must" and each.status == "fail"}
