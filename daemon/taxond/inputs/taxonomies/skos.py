"""SKOS concept schemes, in RDF/XML, Turtle or N-Triples."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.parsers import expat

from taxond.inputs.files.source import Source
from taxond_core.errors import TaxondError
from taxond_core.taxonomy import Node

# A text's language tag and the text. SKOS-XL has the URI of a label in its place, and no tag.
_Text = tuple[str | None, str]
_VOCABULARIES = re.compile(r"http://www.w3.org/.*/(?:skos/core|skos-xl|owl|rdf-schema|22-rdf-syntax-ns)#(\w+)")
_TEXTS = ("prefLabel", "altLabel", "hiddenLabel", "definition", "scopeNote", "literalForm", "label")
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_NO_NODES = {"type": ("ConceptScheme", "Collection", "OrderedCollection"), "deprecated": ("true", "1")}
# Plain entities abbreviate namespaces. One that names a file, or other entities, is a way to attack the reader.
_UNSAFE_ENTITY = re.compile(r"""<!ENTITY\s+(?:%|\S+\s+(?:SYSTEM|PUBLIC|"[^"&]*&|'[^'&]*&|["'][^"']{1000}))""")


def read_skos(source: Source, is_xml: bool, language: str | None) -> list[Node]:
    found: dict[str, dict[str, list[_Text]]] = {kind: defaultdict(list) for kind in _TEXTS}
    parents: dict[str, dict[str, None]] = defaultdict(dict)
    concepts, left_out = dict[str, None](), set[str]()
    for subject, relation, (tag, target) in _triples(source, is_xml):
        if relation in found and target.strip():
            found[relation][subject].append((tag, " ".join(target.split())))
        elif relation in ("broader", "narrower"):
            child, parent = (subject, target) if relation == "broader" else (target, subject)
            parents[child][parent] = None
        elif relation == "type" and target == f"{_SKOS}Concept":
            concepts[subject] = None
        elif target.removeprefix(_SKOS) in _NO_NODES.get(relation, ()):
            left_out.add(subject)

    def texts(concept: str, *kinds: str) -> list[tuple[str, str]]:
        own = [text for kind in kinds for text in found[kind].get(concept, ())]
        forms = [form for tag, uri in own if tag is None for form in found["literalForm"].get(uri, ())]
        return [(tag, value) for tag, value in own + forms if tag is not None]

    candidates = [concept for concept in {**found["prefLabel"], **concepts} if concept not in left_out]
    names = {uri: labels for uri in candidates if (labels := texts(uri, "prefLabel") or texts(uri, "label"))}
    if not names:
        raise TaxondError(f"{source.name} has no concept with a skos:prefLabel; export it as SKOS")
    wanted = chosen_language(source.name, (tag for labels in names.values() for tag, _ in labels), language)

    def values(labels: list[tuple[str, str]]) -> list[str]:
        fitting = [text for text in labels if text[0].partition("-")[0] in ("", wanted.partition("-")[0])]
        return list(dict.fromkeys(value for _, value in sorted(fitting, key=lambda text: text[0] != wanted)))

    def named_parents(concept: str) -> tuple[str, ...]:
        """A parent that is deprecated, unnamed or absent gives way to its own parents."""
        above, seen = [concept], {concept}
        for passed in above:
            if passed == concept or passed not in names:
                above += [parent for parent in parents.get(passed, ()) if parent not in seen]
                seen.update(parents.get(passed, ()))
        return tuple(parent for parent in above[1:] if parent in names)

    def node(concept: str) -> Node:
        name, synonyms = values(names[concept]) or [min(names[concept])[1]], texts(concept, "altLabel", "hiddenLabel")
        description = values(texts(concept, "definition")) or values(texts(concept, "scopeNote"))
        return Node(concept, name[0], named_parents(concept), tuple(values(synonyms)), " ".join(description))

    return list(map(node, names))


def chosen_language(file: str, tags: Iterable[str], asked: str | None) -> str:
    """The language that was asked for, else the file's only one, else English."""
    languages = sorted({tag.partition("-")[0] for tag in tags if tag})
    wanted = (asked or (languages[0] if len(languages) == 1 else "en")).lower().replace("_", "-")
    if languages and wanted.partition("-")[0] not in languages:
        raise TaxondError(f"{file} has no names in {wanted!r}; give --language one of {', '.join(languages)}")
    return wanted


def _triples(source: Source, is_xml: bool) -> Iterator[tuple[str, str, _Text]]:
    from pyoxigraph import Literal, RdfFormat, parse

    document = source.text().read()
    if is_xml and _UNSAFE_ENTITY.search(document):
        raise TaxondError(f"{source.name} declares external or nested XML entities; write out their values")
    try:
        # The declaration names the encoding that the text no longer has.
        content = re.sub(r"\A\s*<\?xml[^>]*>", "", document).encode()
        if is_xml:
            # The RDF parser accepts a document that is cut short.
            expat.ParserCreate().Parse(content, True)
        for triple in parse(content, RdfFormat.RDF_XML if is_xml else RdfFormat.TURTLE, base_iri="file:", lenient=True):
            if relation := _VOCABULARIES.fullmatch(triple.predicate.value):
                tag = (target.language or "").lower() if isinstance(target := triple.object, Literal) else None
                yield getattr(triple.subject, "value", ""), relation[1], (tag, getattr(target, "value", ""))
    except (SyntaxError, UnicodeError, expat.ExpatError) as error:
        kind = "RDF/XML" if is_xml else "Turtle"
        raise TaxondError(f"{source.name} is not valid {kind}: {' '.join(str(error).split())[:300]}") from None
