import subprocess
from pathlib import Path

import yaml

CASES = Path(__file__).with_name("alerts.test.yml")


def test_promtool_accepts_the_configuration(program, deploy, alerts):
    command = [program("promtool"), "check", "config", "--lint-fatal", deploy / "prometheus/prometheus.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(alerts)} rules found" in done.stdout


def test_the_rules_pass_their_cases(program):
    done = subprocess.run([program("promtool"), "test", "rules", CASES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_has_a_firing_and_a_silent_case(alerts):
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    covered = {(check["alertname"], bool(check["exp_alerts"])) for check in checks}
    assert covered == {(alert, firing) for alert in alerts for firing in (True, False)}


def test_the_manual_lists_every_rule(deploy, alerts):
    manual = (deploy.parent / "docs/deployment.md").read_text()
    assert [alert for alert in alerts if f"`{alert}`" not in manual] == []
