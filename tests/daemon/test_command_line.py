"""Commands that need no running worker."""

import json
import pickle
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import harness
from harness import json_lines, write_lines
from in_process import taxond
from sample_pages import TOPICS, pages
from taxond.cli import COMMANDS
from taxond.local import free_port
from taxond.settings import Settings, load_settings, variable
from taxond_core.errors import TaxondError


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    (config := tmp_path / "taxond.toml").write_text(
        'name = "file"\nthreshold = 0.5\nkafka = ["a:1", "b:2"]\npartitions = 2'
    )
    settings = load_settings({"name": "flag"}, {"TAXOND_NAME": "variable", "TAXOND_THRESHOLD": "0.9"}, str(config))
    assert (settings.name, settings.threshold, settings.kafka, settings.partitions) == ("flag", 0.9, "a:1,b:2", 2)


@pytest.mark.parametrize(
    "url",
    ["redis+sentinel://:secret@a:26379,b:26379/main/2", "rediss+sentinel://a:1,[::1]:2/main?ssl_ca_certs=/ca.pem"],
)
def test_a_sentinel_url_is_accepted_and_shown_without_its_password(url):
    settings = load_settings({"redis": url}, {}, None)
    assert pickle.loads(pickle.dumps(settings)).redis == url
    assert "/main" in settings.redis_address
    assert "secret" not in settings.redis_address + repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [("threshold", "nan"), ("partitions", "1.5"), ("directory_pages", "-1"), ("redis", "redis+sentinel://a:1")],
)
def test_a_bad_value_is_refused_with_its_origin(name, value):
    with pytest.raises(TaxondError, match=f"TAXOND_{name.upper()} is"):
        load_settings({}, {f"TAXOND_{name.upper()}": value}, None)


def test_help_imports_no_command():
    code = "import sys, atexit, taxond.cli; atexit.register(lambda: print(*sys.modules)); taxond.cli.main()"
    modules = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True).stdout.split()
    assert "dead-letters" in modules
    assert not {"numpy", "redis", "kafka", "rich"} & set(modules)


def test_status_does_not_wait_for_scipy():
    code = "import sys, taxond.cli.status; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "redis" in modules
    assert not {"scipy.sparse", "scipy.special", "scipy.optimize"} & set(modules)


@pytest.mark.parametrize("arguments", ["", "statsu", "tail --nope", "feed", "evaluate a.jsonl --stream --repeats 2"])
def test_a_wrong_flag_exits_with_2(arguments):
    assert "Usage: taxond" in taxond(*arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("words", "offer"), [("dead", "dead-letters"), ("taxonomy ren", "rename"), ("tail --log-format j", "json")]
)
def test_the_shell_completes_commands_and_values(words, offer):
    asked = {"COMP_WORDS": f"taxond {words}", "COMP_CWORD": str(len(words.split()))}
    assert harness.taxond(environment=asked | {"_TAXOND_COMPLETE": "bash_complete"}).stdout.split() == [
        f"plain,{offer}"
    ]


def test_every_setting_is_in_the_manual():
    documented = set(re.findall(r"TAXOND_\w+", (Path(__file__).parents[2] / "docs/settings.md").read_text()))
    assert documented == {*map(variable, fields(Settings)), "TAXOND_CONFIG"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify - --threshold 7", "--threshold is '7'; give a number"),
        ("classify - --model svm", "choose one of linear"),
        ("status --kafka nowhere", "host:port"),
        ("run --http 0.0.0.0:0", "set TAXOND_TOKEN"),
        ("run --format nutsh --redis {closed}", "nutch"),
        ("status --config missing.toml", "cannot read the settings"),
        ("status --redis {closed}", "check that it runs, and TAXOND_REDIS"),
        ("tail --kafka 127.0.0.1:{port}", "check that it runs, and TAXOND_KAFKA"),
        ("status --redis {open}", "holds nothing"),
        ("classify --train missing.jsonl -", "missing.jsonl"),
        ("evaluate missing.jsonl --report nowhere/report.html", "a folder that exists"),
        ("evaluate missing.jsonl --report pages.jsonl", "does not end in .html"),
        ("demo --once missing.jsonl", "missing.jsonl"),
    ],
)
def test_a_mistake_gets_one_line_with_its_remedy(redis, arguments, message):
    port = free_port()
    arguments = arguments.format(closed=f"redis://:secret@127.0.0.1:{port}", open=redis.url, port=port)
    # These two install signal handlers, so they get a process of their own.
    run = harness.taxond if arguments.startswith(("run", "demo")) else taxond
    (line,) = run(*arguments.split(), environment={"TAXOND_HTTP": "127.0.0.1:0"}, status=1).stderr.splitlines()
    assert message in line
    assert ":secret" not in line


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru", "noeviction"),
        ("HSET {name}:meta format 99", "has format 99"),
    ],
)
def test_a_redis_that_would_lose_or_misread_the_state_is_refused(deployment, command, message):
    deployment.client.execute_command(*command.format(name=deployment.settings.name).split())
    assert message in deployment.run("run", "--http", "127.0.0.1:0", status=1).stderr


def test_classify_trains_in_memory_and_reads_standard_input(tmp_path):
    train = write_lines(tmp_path / "train.jsonl", pages(50))
    asked = json.dumps({"url": ["http://a.example/"], "content": [TOPICS["Sports"]]}) + "\n{broken\n"
    done = taxond("classify", "--train", train, "--format", "nutch", "-", stdin=asked, status=1)
    assert [(answer["id"], answer["nodes"][0]["id"]) for answer in json_lines(done.stdout)] == [
        ("http://a.example/", "Sports")
    ]
    assert ":2: not valid" in done.stderr


@pytest.mark.parametrize("flags", [["--labels-at", "tags"], ["--labels-at", "tags", "--format", "fineweb"]])
def test_classify_finds_the_training_labels_where_it_is_told(tmp_path, flags):
    given = [{"url": f"http://a.example/{p['id']}", "text": p["text"], "tags": p["labels"]} for p in pages(50)]
    asked = json.dumps({"url": "http://b.example/", "text": TOPICS["Sports"]})
    done = taxond("classify", "--train", write_lines(tmp_path / "train.jsonl", given), *flags, "-", stdin=asked)
    assert json.loads(done.stdout)["nodes"][0]["id"] == "Sports"


def test_evaluate_compares_models_and_writes_a_report(tmp_path):
    given = [page | {"labels": [page["labels"][0].replace("Sports", "<script>")]} for page in pages(100)]
    given[4]["text"] = given[9]["text"] = given[14]["text"] = given[99]["text"] = TOPICS["Food/Coffee"]
    path, report = write_lines(tmp_path / "pages.jsonl", given), tmp_path / "report.html"
    choices = ["--model", "linear,sbc-plus", "--vector-size", "0.5,1"]
    results = json.loads(taxond("evaluate", path, *choices, "--json").stdout)["results"]
    assert [(r["model"], r["vector_size"], r["test_pages"]) for r in results] == [
        (m, s, 20) for m in ("linear", "sbc-plus") for s in (0.5, 1)
    ]
    assert all(r["precision_at_1"] > 0.8 and "precision_at_1" in r["standard_errors"] for r in results)
    assert "precision at 1" in taxond("evaluate", path, "--stream", "--report", report).stdout
    assert "no page has a url" in taxond("evaluate", path, "--by-host", status=1).stderr
    assert "<svg" in report.read_text()
    assert "<td>&lt;script&gt;</td>" in report.read_text()


def test_a_report_without_the_plotting_extra_has_its_tables_and_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    path, report = write_lines(tmp_path / "pages.jsonl", pages(50)), tmp_path / "report.html"
    assert "pip install '.[report]'" in taxond("evaluate", path, "--repeats", "1", "--report", report).stderr
    assert "precision at 1" in report.read_text()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(name):
    assert COMMANDS[name][1] in taxond(name, "--help").stdout
    assert f"`{name}" in (Path(__file__).parents[2] / "docs/commands.md").read_text()
