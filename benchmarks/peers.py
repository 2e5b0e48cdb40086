"""The peers, each on one thread and from raw pages to their five best labels."""

import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

_HAN, _WORD = re.compile(r"[\u4e00-\u9fff]+"), re.compile(r"[^\W_]{2,}")
_MOST_WORDS, _MOST_CHARACTERS = 1000, 12_000


def words_of(page, main_content=False):
    """As much of a page as taxond reads, with the URL's words as features of their own."""
    text = page.get("text", "")
    if "html" in page:
        from resiliparse.extract.html2text import extract_plain_text

        text = extract_plain_text(page["html"], main_content=main_content)
    text = f"{page.get('title', '')} {text[:_MOST_CHARACTERS]}".lower()
    if text.isascii():
        words = _WORD.findall(text)
    else:
        words = [run[at : at + 2] for run in _HAN.findall(text) for at in range(len(run) - 1)]
        words += _WORD.findall(_HAN.sub(" ", text))
    url = page.get("url")
    return words[:_MOST_WORDS] + (
        ["url:" + word for word in _WORD.findall(url.lower().partition("//")[2])] if url else []
    )


class FastText:
    def prepare(self, pages):
        self._file = Path(tempfile.mkstemp()[1])
        lines = (
            " ".join([*("__label__" + label.replace(" ", "\x01") for label in p["labels"]), *words_of(p)])
            for p in pages
        )
        self._file.write_text("\n".join(lines))

    def fit(self):
        import fasttext

        self.model = fasttext.train_supervised(str(self._file), epoch=25, lr=1.0, thread=1, verbose=0)
        self._file.unlink()

    def rank(self, pages):
        return self.model.predict([" ".join(words_of(page)) for page in pages], k=5)[0]

    def first(self, ranking):
        return ranking[0].removeprefix("__label__").replace("\x01", " ")


class Omikuji:
    def prepare(self, pages):
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectorizer = TfidfVectorizer(analyzer=words_of, sublinear_tf=True)
        matrix = self._vectorizer.fit_transform(pages)
        self._labels = sorted({label for page in pages for label in page["labels"]})
        number = {label: str(at) for at, label in enumerate(self._labels)}
        lines = [f"{matrix.shape[0]} {matrix.shape[1]} {len(number)}"]
        for page, pairs in zip(pages, _rows(matrix), strict=True):
            lines.append(
                ",".join(map(number.get, page["labels"])) + "".join(f" {at}:{value:.4f}" for at, value in pairs)
            )
        self._file = Path(tempfile.mkstemp()[1])
        self._file.write_text("\n".join(lines))

    def fit(self):
        import omikuji

        with _silenced():
            self._model = omikuji.Model.train_on_data(str(self._file), omikuji.Model.default_hyper_param(), n_threads=1)
        self._model.init_prediction_thread_pool(1)
        self._file.unlink()

    def rank(self, pages):
        return [self._model.predict(pairs, top_k=5) for pairs in _rows(self._vectorizer.transform(pages))]

    def first(self, ranking):
        return self._labels[ranking[0][0]]


@contextmanager
def _silenced():
    """Omikuji redraws a progress bar for every example, and a terminal or a pipe would slow it down."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    for stream in saved:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    yield
    for stream, original in saved.items():
        os.dup2(original, stream)


def _rows(matrix):
    matrix.sort_indices()
    pairs = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return [pairs[start:end] for start, end in zip(matrix.indptr, matrix.indptr[1:], strict=False)]
