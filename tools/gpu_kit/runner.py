"""Tests paddle_compat on this machine's NVIDIA card, in stages, and writes one report.

It needs no network, and installs nothing outside a temporary folder. A stage that fails does not
stop the next. The status is 0 only if all pass.
"""

from __future__ import annotations

import argparse
import os
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from stages import Stage, stages

KIT = Path(__file__).resolve().parent
_SECONDS = 510  # With its set-up and a last stage that must be stopped, under nine minutes.
_SECONDS_TO_STOP = 5
_LOG_LINES = 200
# A test that lacks one of these fails, where it would otherwise be skipped.
_NEEDED = "cuda,cuda-blas,both-bindings"
_NEEDED_IN_REHEARSAL = f"{_NEEDED},double"
_NEEDED_ON_A_CARD = f"{_NEEDED},card,torch,torch-cuda,cupy,jax,jax-cuda,compute-sanitizer"


class Result(NamedTuple):
    stage: Stage
    outcome: str
    seconds: float
    tests: Counter[str]
    skips: Counter[str]
    output: str


def make_environment(folder: Path) -> Path:
    """A new environment that also sees this interpreter's packages. Returns its `bin` folder."""
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", vars={"base": str(folder)})
    # `system_site_packages` would miss them if this interpreter is in an environment itself.
    outer = [*site.getsitepackages(), *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)]
    lines = [f"import site; site.addsitedir({path!r})\n" for path in outer]
    Path(packages, "zz-outer.pth").write_text("".join(lines))
    return folder / "bin"


def variables_for(work: Path, programs: Path, is_rehearsal: bool) -> dict[str, str]:
    return os.environ | {
        "PATH": os.pathsep.join([str(programs), os.environ["PATH"]]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUNBUFFERED": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(work / "hypothesis"),
        "OPENBLAS_NUM_THREADS": "1",
        "TEST_LAUNCHES": str(work / "launches"),
        "TEST_CUDA_DOUBLE": "1" if is_rehearsal else "0",
        "TEST_REQUIRE": _NEEDED_IN_REHEARSAL if is_rehearsal else _NEEDED_ON_A_CARD,
    }


def run_for(seconds: float, command: list[str], variables: dict[str, str], log: Path) -> str:
    """Run a command, end all that it started, and say how it went."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=KIT / "suite",
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return "FAILED" if process.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)  # pytest then reports what it has found so far.
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
        return "FAILED: out of time"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def count_tests(results: Path) -> tuple[Counter[str], Counter[str]]:
    """How many tests ended in each way, and how many were skipped for each reason."""
    tests: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    with suppress(OSError, ElementTree.ParseError):  # There is none, if pytest was killed.
        for case in ElementTree.parse(results).iterfind(".//testcase[@name]"):
            ends = [end for end in case if end.tag in ("failure", "error", "skipped")]
            if ends and ends[0].tag == "skipped":
                reason = ends[0].get("message", "")
                skips[f"{case.get('name')}, as a whole" if "collection" in reason else reason] += 1
                tests["skipped"] += 1
            else:
                tests["failed" if ends else "passed"] += 1
    return tests, skips


def run_stage(stage: Stage, python: list[str], variables: dict[str, str], seconds: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        log, results = Path(folder, "log"), Path(folder, "results.xml")
        command = [*python, *stage.arguments, *[f"--junitxml={results}"] * stage.runs_pytest]
        start = time.monotonic()
        outcome = run_for(seconds, command, variables | dict(stage.variables), log)
        tests, skips = count_tests(results)
        if stage.runs_pytest and outcome == "passed" and not tests["passed"]:
            outcome = "FAILED: no test ran"
        output = log.read_text(errors="replace")
    return Result(stage, outcome, time.monotonic() - start, tests, skips, output)


def report(results: list[Result], is_rehearsal: bool, verdict: str) -> str:
    lines = [f"# GPU kit{', rehearsal' * is_rehearsal}: {verdict}", ""]
    if is_rehearsal:
        lines += ["This rehearsal ran on the driver double. It says nothing about a real card.", ""]
    lines += ["| Stage | Result | Seconds | Tests |", "| --- | --- | ---: | --- |"]
    for result in results:
        tests = ", ".join(f"{count} {end}" for end, count in sorted(result.tests.items()))
        lines.append(f"| {result.stage.name} | {result.outcome} | {result.seconds:.0f} | {tests} |")
    for stage, outcome, _, _, skips, output in results:
        notes = [f"- The rehearsal skips {stage.skipped}."] * bool(is_rehearsal and stage.skipped)
        notes += [f"- {count} skipped: {reason}" for reason, count in sorted(skips.items())]
        if stage.shows_output or outcome != "passed":
            notes += ["", *(f"    {line}" for line in output.splitlines()[-_LOG_LINES:])]
        if notes:
            lines += ["", f"## {stage.name}", "", *notes]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser("run.sh", description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="run on the driver double")
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"), metavar="FILE")
    parser.add_argument("--seconds", type=float, default=_SECONDS, help="for all stages together")
    options = parser.parse_args()
    # A shell's background job ignores Ctrl-C, and so would the stages, which are stopped by it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start, planned, results = time.monotonic(), stages(KIT, options.rehearse), []
    try:
        options.report.write_text(report(results, options.rehearse, "unfinished"))
    except OSError as error:
        parser.error(f"the report cannot be written: {error}")
    with tempfile.TemporaryDirectory(prefix="gpu-kit-") as work:
        programs = make_environment(Path(work, "venv"))
        variables = variables_for(Path(work), programs, options.rehearse)
        python = [str(programs / "python")]
        if options.rehearse:
            python += ["tests/support/cuda_double.py", *python]
        for index, stage in enumerate(planned):
            left_to_others = sum(later.share for later in planned[index + 1 :]) / 100
            seconds = start + options.seconds * (1 - left_to_others) - time.monotonic()
            results.append(run_stage(stage, python, variables, max(seconds, 0)))
            print(f"{stage.name}: {results[-1].outcome} ({results[-1].seconds:.0f} s)", flush=True)
            options.report.write_text(report(results, options.rehearse, "unfinished"))
    has_passed = all(result.outcome == "passed" for result in results)
    verdict = "passed" if has_passed else "FAILED"
    options.report.write_text(report(results, options.rehearse, verdict))
    print(f"{verdict}; the report is {options.report}")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
