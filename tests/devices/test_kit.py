"""The kit's runner, on small stages of its own. `run.sh --rehearse` runs the real ones."""

import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.subprocess, pytest.mark.unsanitized]

ROOT = Path(__file__).parents[2]
SAMPLE_TESTS = """
import pytest

def test_passes(): pass
def test_skips(): pytest.skip("no such library")
"""


@pytest.fixture
def kit(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools" / "gpu_kit")
    import runner

    return runner


@pytest.fixture
def run_kit(kit, tmp_path, monkeypatch):
    """Takes the arguments of Python by stage, and gives the exit status and the report."""
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite" / "test_sample.py").write_text(SAMPLE_TESTS)
    monkeypatch.setattr(kit, "KIT", tmp_path)

    def run(stages, *options):
        planned = [kit.Stage(name, 100 // len(stages), stages[name]) for name in stages]
        monkeypatch.setattr(kit, "stages", lambda *_: planned)
        monkeypatch.setattr(sys, "argv", ["run.sh", f"--report={tmp_path}/report.md", *options])
        return kit.main(), (tmp_path / "report.md").read_text()

    return run


def test_the_stages_after_a_failure_still_run(run_kit):
    status, report = run_kit(
        {
            "broken": ["-c", "raise SystemExit('the cause')"],
            "only skips": ["-m", "pytest", "-k", "skips"],
            "tests": ["-m", "pytest"],
        }
    )
    assert status == 1
    assert report.startswith("# GPU kit: FAILED")
    assert "| broken | FAILED |" in report and "    the cause" in report
    assert "| only skips | FAILED: no test ran |" in report
    assert "| tests | passed |" in report and "| 1 passed, 1 skipped |" in report
    assert "- 1 skipped: no such library" in report


def test_a_stage_that_hangs_is_stopped(run_kit):
    status, report = run_kit({"hangs": ["-c", "import time; time.sleep(200)"]}, "--seconds=0.5")
    assert status == 1
    assert "| hangs | FAILED: out of time |" in report


def test_a_run_that_is_no_rehearsal_never_takes_the_double_for_a_card(run_kit):
    code = f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n"
    code += "from support import cuda_double; sys.exit(cuda_double.activate() is not None)"
    status, report = run_kit({"no double": ["-c", code]})
    assert (status, report.splitlines()[0]) == (0, "# GPU kit: passed")


def test_the_real_stages_share_out_the_time_and_name_files_that_exist(kit, tmp_path):
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels" / "pip-1.whl").touch()
    stages = kit.stages(tmp_path, is_rehearsal=True)
    assert sum(stage.share for stage in stages) == 100
    words = [word.removeprefix("--ignore=") for stage in stages for word in stage.arguments]
    assert all((ROOT / word).exists() for word in words if word.startswith("tests"))


def test_a_rehearsal_says_so_and_names_what_it_skips(kit):
    stage = kit.Stage("timing", 100, [], skipped="all timings")
    results = [kit.Result(stage, "passed", 1, {}, {}, "")]
    rehearsed = kit.report(results, True, "passed")
    assert "rehearsal ran on the driver double" in rehearsed
    assert "## timing\n\n- The rehearsal skips all timings." in rehearsed
    assert "rehearsal" not in kit.report(results, False, "passed")
