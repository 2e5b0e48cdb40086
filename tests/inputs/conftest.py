import io
import tarfile

import pytest

CURLIE = {
    "rdf-Top-c.tsv": 'http://a.example/\tComets\t"Dirty" snowballs\t2\nhttp://b.example/\tOils\tPaint\t3\nbroken\n',
    "rdf-Top-s.tsv": "2\tScience/Solar_System\t1\tSun and planets\t\t\n3\tArts\t1\t\t\t\n",
    "rdf-World-c.tsv": "http://a.example/\tKometen\tEis\t4\n",
    "rdf-World-s.tsv": "4\tWorld/Deutsch\t1\t\t\t\n",
}


@pytest.fixture
def write(tmp_path):
    """Writes a file and gives its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(params=["packed", "unpacked"])
def curlie(request, write, tmp_path):
    """A model-written miniature of Curlie's download."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in CURLIE.items():
            archive.add(write(f"curlie-rdf/{name}", content), f"curlie-rdf/{name}")
    return (
        write("curlie-rdf-all.tar.gz", packed.getvalue()) if request.param == "packed" else str(tmp_path / "curlie-rdf")
    )
