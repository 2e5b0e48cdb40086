"""These use the real `english` model, which is downloaded once."""

import selectors
import shutil
import socket
import sys

import numpy as np
import pytest
from huggingface_hub import constants, snapshot_download
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from taxond_core import TaxondError
from taxond_core.encoder.casing import Casing
from taxond_core.encoder.loading import NAMED, load_encoder
from taxond_core.encoder.prose import prose
from taxond_core.encoder.vectors import unit
from taxond_core.pages.page import Reading
from taxond_core.text.words import split_pages


def words_of(*texts):
    return split_pages([Reading("", text=text) for text in texts])


@pytest.fixture
def folder(tmp_path):
    load_encoder("english")
    repository, revision = NAMED["english"]
    files = ["config.json", "model.safetensors", "tokenizer.json", "1_Pooling/*"]
    return shutil.copytree(snapshot_download(repository, revision=revision, allow_patterns=files), tmp_path / "model")


def test_texts_of_one_meaning_are_close_without_a_shared_word():
    texts = words_of("A physician treats illness", "Doctors cure diseases", "Goalkeeper saves the penalty")
    doctor, same, other = unit(load_encoder("english").vectors(texts))
    assert doctor @ same > 0.5 > 0.2 > doctor @ other


def test_a_copy_in_a_folder_is_the_same_encoder_in_any_company(folder):
    named, copied = load_encoder("english"), load_encoder(str(folder))
    texts = words_of("one short text", "two short texts", "a far longer text " * 80)
    assert copied.fingerprint == named.fingerprint
    assert np.array_equal(named.vectors(texts), np.vstack([copied.vectors([text]) for text in texts]))


def test_a_timeout_of_years_does_not_overflow_the_download(monkeypatch, folder):
    def download(*_, **__):
        with selectors.DefaultSelector() as selector, socket.socket() as always_ready:
            selector.register(always_ready, selectors.EVENT_WRITE)
            selector.select(constants.HF_HUB_ETAG_TIMEOUT)
        return folder

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert load_encoder("owner/not-yet-downloaded").dimensions == 384


def test_a_changed_file_changes_the_fingerprint(folder):
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    assert load_encoder(str(folder)).fingerprint != load_encoder("english").fingerprint


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "{", "cannot be loaded"),
        ("model.safetensors", "version https://git-lfs", "cannot be loaded"),
        ("config.json", '{"model_type": "t5"}', "type t5, and only BERT"),
    ],
)
def test_an_unusable_folder_says_why(folder, file, content, message):
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(TaxondError, match=message):
        load_encoder(str(folder))


@pytest.mark.parametrize("name", ["englisch", "./missing", "/no/such/folder"])
def test_a_wrong_name_lists_the_choices(name):
    with pytest.raises(TaxondError, match="give english, multilingual"):
        load_encoder(name)


def test_a_missing_extra_names_the_install_command(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "taxond_core.encoder.network", raising=False)
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(TaxondError, match=r"pip install '\.\[encoder\]'"):
        load_encoder(str(tmp_path))


@pytest.mark.parametrize("text", ["crème brûlée, bitte", "今天天气很好, 我们去公园", "한국어 텍스트", "ภาษาไทยที่นี่"])
def test_stored_words_read_as_the_text_did(text):
    assert prose(words_of(text)[0]) == text


def test_capitals_are_restored_as_the_tokenizer_knows_them():
    tokenizer = Tokenizer(
        Unigram([("?", -20), ("Berlin", -2), ("berlin", -9), ("in", -1), ("In", -3), ("NASA", -4)], 0)
    )
    assert Casing.matters_to(Tokenizer(Unigram([("?", 0), ("a", -1)], 0)).compile())
    casing = Casing(tokenizer.compile(), tokenizer)
    assert casing.restore("in berlin, nasa in berlin. in", 96) == "In Berlin, NASA in Berlin. In."
