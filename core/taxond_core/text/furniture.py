"""Takes what a site puts around every page out of a parsed one: menus, footers and cookie banners.

Class names are only hints, since a wrapper of the whole page may be called "nav-open" or "cookie-bar-shown".
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from turbohtml import Element

from taxond_core.text import walls


def _boxes_named(*words: str) -> str:
    names = ",".join(f"[{attribute}*={word} i]" for attribute in ("class", "id") for word in words)
    return f":is(div,section,ul,ol,table,td,p,form):is({names})"


_MAIN = "main,[role=main]"
_HEADLINE = f"h1,{_MAIN}"
_CONTENT = f"article,{_HEADLINE}"
_DECLARED = (
    "nav,footer,aside,dialog,[hidden],[role=navigation],[role=contentinfo],[role=complementary],[role=search],"
    ".footer,#footer,.site-footer,#site-footer,.page-footer,.sidebar,#sidebar,.skip-link"
)
_PAGE_HEADER = "header,[role=banner],#header,.site-header"
_MAYBE_MENU = _boxes_named("nav", "menu", "footer", "sidebar", "breadcrumb")
_MAYBE_BANNER = (
    _boxes_named("cookie", "consent", "gdpr", "onetrust", "didomi", "cc-window") + ",[role=dialog],[role=alertdialog]"
)
# Consent managers whose dialogs are too long to be told by their wording.
_KNOWN_BANNERS = (
    "#onetrust-consent-sdk,#CybotCookiebotDialog,#BorlabsCookieBox,#didomi-host,#qc-cmp2-container,"
    "#cmplz-cookiebanner-container,#cookie-law-info-bar,#cliSettingsPopup,.cky-consent-container,.cky-modal"
)
_ACCEPT = re.compile(
    r"(?i)^\W*(?:i )?(?:accept|agree|allow|got it|ok\b|understand|alle |akzept|zustimm|einverstanden|verstanden"
    r"|j.accepte|tout accepter|acept|accett|aceit|принять|принимаю|соглас|同意|接受|동의)[^.]{0,30}$"
)

_NOTICE_CHARACTERS = 500
_BANNER_CHARACTERS = 1500
# Bounds on the work spent on one kind of suspect, however they nest.
_SUSPECTS = 100
_SUSPECT_CHARACTERS = 500_000


def main_part(body: Element) -> Element:
    """The part that the page itself marks as its content, else all of it."""
    mains = body.select(_MAIN)
    if len(mains) == 1 and mains[0].select_one("p,h1") is not None:
        return mains[0]
    articles = body.find_all("article", limit=2)
    if len(articles) == 1 and all(articles[0].select_one(tag) is not None for tag in ("h1", "p")):
        return articles[0]
    return body


def remove_menus(root: Element) -> None:
    for element in root.select(_DECLARED)[: 5 * _SUSPECTS]:
        # An unclosed <nav> swallows the article, and some pages stay hidden until a script has run.
        if element.select_one(_HEADLINE) is None or (element.tag != "div" and _has_headline_outside(root, element)):
            element.extract()
    if root.tag == "body":
        for element in root.select(_PAGE_HEADER)[:_SUSPECTS]:
            if element.select_one(_CONTENT) is None and element.closest("article,section,main") is None:
                element.extract()
    for element, text in _with_text(root, root.select(_MAYBE_MENU)):
        if element.select_one(_HEADLINE) is None and _is_menu(element, text):
            element.extract()


def remove_banners(root: Element) -> bool:
    """Remove the requests for consent, and say whether there were any."""
    if not walls.mentions_consent(root.text):
        return False
    if found := root.select_one(_KNOWN_BANNERS) is not None:
        root.remove(_KNOWN_BANNERS)
    for button in root.find_all(["button", "a"], text=_ACCEPT, limit=3):
        if root not in button.ancestors:
            continue
        for box in button.ancestors:
            if box == root or not isinstance(box, Element) or len(text := _words(box)) > _BANNER_CHARACTERS:
                break
            if walls.mentions_consent(text) and box.select_one("p,span,div") is not None:
                if box.select_one(_CONTENT) is None and walls.asks_consent(text):
                    _outermost_banner(root, box).extract()
                    found = True
                break
    # Innermost first: a wrapper of both banner and article no longer asks for consent when its turn comes.
    for element, text in _with_text(root, root.select(_MAYBE_BANNER)[::-1]):
        if _is_banner(element, text):
            _outermost_banner(root, element).extract()
            found = True
    return found


def _words(element: Element) -> str:
    return " ".join(element.stripped_strings)


def _with_text(root: Element, suspects: list[Element]) -> Iterator[tuple[Element, str]]:
    """The suspects that have not been removed in the meantime, while the allowance lasts."""
    left = _SUSPECT_CHARACTERS
    for element in suspects[:_SUSPECTS]:
        if root in element.ancestors:
            text = _words(element)
            if (left := left - len(text)) < 0:
                return
            yield element, text


def _has_headline_outside(root: Element, element: Element) -> bool:
    if element.select_one(f"article,{_MAIN}") is not None:
        return False
    return len(root.find_all("h1", limit=9)) > len(element.find_all("h1", limit=9))


def _is_menu(element: Element, text: str) -> bool:
    half = len("".join(text.split())) / 2
    links = (len("".join(link.text.split())) for link in element.find_all("a", limit=300))
    if any(linked > half for linked in accumulate(links)):
        return True
    return len(text) < _BANNER_CHARACTERS and "©" in text and "footer" in f"{element.attr('class')}{element.attr('id')}"


def _is_banner(element: Element, text: str) -> bool:
    if element.select_one(f"article,{_MAIN}") is not None or not walls.mentions_consent(text):
        return False
    if walls.is_mostly_consent("\n".join(element.stripped_strings)):
        return True
    if element.select_one("h1") is not None or element.select_one("a,button,input") is None:
        return False
    words = " ".join(text.split())
    is_notice = len(words) < _NOTICE_CHARACTERS or element.find(["button", "a"], text=_ACCEPT) is not None
    return is_notice and walls.asks_consent(words[:_NOTICE_CHARACTERS])


def _outermost_banner(root: Element, element: Element) -> Element:
    """The banner with its heading and buttons, which often lie beside the box that holds its text."""
    for box in element.ancestors:
        if box == root or not isinstance(box, Element) or not box.matches(_MAYBE_BANNER):
            break
        if len(text := _words(box)) > 10 * _BANNER_CHARACTERS or not _is_banner(box, text):
            break
        if len(box.select("p,h1")) > len(element.select("p,h1")) + (element.tag == "p"):
            break
        element = box
    return element
