import re

import pytest

from tests.logs import ROOT, curve, write, write_csv, write_progress

JSON = ("--format", "json")


@pytest.fixture(autouse=True)
def _dead_runs(tmp_path):
    write_progress(tmp_path / "logs" / "sparse" / "a", curve(0, 0))
    write_progress(tmp_path / "logs" / "dense", loss=[1] * 58 + ["nan"] * 2)


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ("", ["nan-loss", "zero-reward"]),
        ('ignore = ["zero-reward"]', ["nan-loss"]),
        ('select = ["zero-reward"]', ["zero-reward"]),
        ('exclude = ["sparse"]', ["nan-loss"]),
        ('exclude = ["logs/d*"]', ["zero-reward"]),
        ('exclude = ["dense/logs"]', ["nan-loss", "zero-reward"]),
        ('[per-path-ignores]\n"logs/sparse" = ["zero-reward", "nan-loss"]', ["nan-loss"]),
        ('[signals]\n"train/*_loss" = "none"', ["zero-reward"]),
        ("min-steps = 70000\nselect = []", ["unmet-expectation"] * 2),
    ],
)
def test_options(rlhealth, tmp_path, config, rules):
    write(tmp_path / "rlhealth.toml", config)
    assert rlhealth("scan", "logs", *JSON).rules == rules


def test_ignored_findings_are_counted(rlhealth):
    result = rlhealth("scan", "logs/sparse", "--ignore", "zero-reward", *JSON)
    assert (result.code, result.runs[0]["ignored"]) == (0, {"zero-reward": 1})


@pytest.mark.parametrize(
    "config", ['[severity]\nzero-reward = "warning"', "[thresholds.zero-reward]\nepisodes = 500"]
)
def test_a_severity_or_threshold_changes_the_verdict(rlhealth, tmp_path, config):
    write(tmp_path / "rlhealth.toml", config)
    assert rlhealth("scan", "logs/sparse", *JSON).runs[0]["verdict"] == "suspect"


def test_a_metric_can_be_mapped(rlhealth, tmp_path):
    write_csv(tmp_path / "mine" / "log.csv", {"step": range(60), "gewinn": curve(0, 0)})
    assert rlhealth("scan", "mine").code == 2
    write(tmp_path / "rlhealth.toml", '[signals]\ngewinn = "return"')
    assert rlhealth("scan", "mine", *JSON).rules == ["zero-reward"]


def test_the_nearest_file_is_used_and_flags_win(rlhealth, tmp_path, monkeypatch):
    write(
        tmp_path / "pyproject.toml", '[tool.rlhealth]\nfail-on = "never"\nexclude = ["logs/dense"]'
    )
    write(tmp_path / "logs" / "pyproject.toml", "[tool.other]\n")
    monkeypatch.chdir(tmp_path / "logs")
    result = rlhealth("scan", ".", *JSON)
    assert (result.code, result.rules) == (0, ["zero-reward"])
    assert rlhealth("scan", ".", "--fail-on", "error").code == 1
    assert rlhealth("scan", ".", "--config", write(tmp_path / "other.toml", "")).code == 1


def test_a_flag_adds_to_the_files_ignores_and_select_overrides_them(rlhealth, tmp_path):
    write(tmp_path / "rlhealth.toml", 'ignore = ["nan-loss"]')
    assert rlhealth("scan", "logs", "--ignore", "zero-reward", *JSON).rules == []
    assert rlhealth("scan", "logs", "--select", "nan-loss", *JSON).rules == ["nan-loss"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("min_steps = 3", "did you mean `min-steps`"),
        ('ignore = ["zero-rewards"]', "did you mean `zero-reward`"),
        ('ignore = "zero-reward"', "Expected `array`"),
        ('[severity]\nnan-loss = "fatal"', "'fatal'"),
        ("[thresholds.kl-spike]\nkll = 2", "did you mean `kl`"),
        ("[thresholds.kl-spik]\nkl = 2", "did you mean `kl-spike`"),
        ('[signals]\nx = "retrun"', "did you mean `return`"),
        ('rule-folders = ["nowhere"]', "no such folder"),
        ("ignore = [", "not valid TOML"),
    ],
)
def test_mistakes_name_the_file_and_the_nearest_word(rlhealth, tmp_path, config, said):
    write(tmp_path / "rlhealth.toml", config)
    result = rlhealth("scan", "logs", "--fail-on", "never")
    assert (result.code, result.out) == (2, "")
    assert said in result.err
    assert "rlhealth.toml" in result.err


def first_toml_block(page):
    return re.search(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_documented_rule_and_configuration_work(rlhealth, tmp_path):
    rule = write(
        tmp_path / "my_rules" / "frozen-learning-rate.toml", first_toml_block("writing-rules.md")
    )
    write(tmp_path / "rlhealth.toml", first_toml_block("configuration.md"))
    write_csv(tmp_path / "run" / "progress.csv", {"reward": curve(0, 9), "lr": curve(1, 0, 0, 0)})
    assert "frozen-learning-rate" in rlhealth("scan", "run", *JSON).rules
    assert rlhealth("rules", "--test", "my_rules").code == 0
    write(rule, rule.read_text().replace("fires = false", "fires = true"))
    assert rlhealth("rules", "--test", "my_rules").code == 1
