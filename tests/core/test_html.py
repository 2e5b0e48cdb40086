"""Reading HTML. The pages are model-written."""

import pytest

from taxond_core import limits
from taxond_core.text.html import read_html

ARTICLE = "<h1>Comets</h1><p>A comet is a ball of ice that grows a tail near the Sun.</p>"
ARTICLE_TEXT = "Comets\nA comet is a ball of ice that grows a tail near the Sun."
LINKS = "".join(f'<a href="/{word}">{word}</a>' for word in ("Football", "Recipes", "Mortgages", "Holidays"))
CONSENT = (
    "<p>We use cookies to personalise advertising and to analyse our traffic.</p>"
    "<p>Partners in finance, travel and retail may combine this with other data.</p>"
    "<button>Accept all</button><button>Settings</button>"
)


def test_title_description_and_text():
    page = f'<title> Ice\n&amp; dust </title><meta name="Description" content="All about comets">{ARTICLE}'
    assert read_html(page) == ("Ice & dust", "All about comets", ARTICLE_TEXT, None)


def test_an_icon_does_not_give_the_title():
    assert read_html(f"<svg><title>Search icon</title></svg>{ARTICLE}") == ("", "", ARTICLE_TEXT, None)


def test_blocks_part_words_and_emphasis_does_not():
    page = (
        "<div>one</div>two<br>three<table><td>four<td>five</table><a>six</a><a>seven</a><p><b>E</b>ight H<sub>2</sub>O"
    )
    assert read_html(page).text.split() == ["one", "two", "three", "four", "five", "six", "seven", "Eight", "H2O"]


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav>{LINKS}</nav>",
        f"<header><p>The Daily Paper</p>{LINKS}</header>",
        f'<div class="topNavigation">{LINKS}</div>',
        f'<ul id="main-menu"><li>{LINKS}</ul>',
        f"<footer><p>{'Registered in England as a seller of insurance. ' * 20}</p></footer>",
        f'<div class="footer"><p>{"Registered in England as a seller of insurance. " * 20}</p></div>',
        "<aside><h1>Also today</h1><p>Ten cheap holidays</p></aside>",
        f'<div id="cookie-banner">{CONSENT}</div>',
        '<div id="CybotCookiebotDialog"><h1>Cookies</h1><p>Advertisers, retailers and banks</p></div>',
        f'<div class="x7f"><h2>Your data</h2>{CONSENT}</div>',
        '<div class="cookie-bar">This website uses cookies to improve your experience. <a href="/p">More</a></div>',
        '<div class="consent"><p>Wir verwenden Cookies für Werbung.</p><button>Alle akzeptieren</button></div>',
        "<script>let football = 1</script><style>p {}</style><noscript>Please enable JavaScript</noscript>",
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "<form>{}</form>", '<div class="nav-open cookie-bar-shown">{}</div>'])
def test_furniture_leaves_a_short_article_as_it_is(furniture, wrapper):
    assert read_html(wrapper.format(furniture + ARTICLE)).text == ARTICLE_TEXT
    assert read_html(wrapper.format(ARTICLE + furniture)).text == ARTICLE_TEXT


@pytest.mark.parametrize("name", ["has-nav", "cookie-consent-pending", "with-footer"])
def test_a_wrapper_without_a_headline_is_kept(name):
    page = f'<div class="{name}"><div class="cookie-box">{CONSENT}</div><p>Comets grow tails near the Sun.</p></div>'
    assert read_html(page).text == "Comets grow tails near the Sun."


@pytest.mark.parametrize("page", ["<div>{}</div><main>{}</main>", "<div>{}</div><article>{}</article>"])
def test_marked_content_needs_no_marked_menu(page):
    assert read_html(page.format(LINKS, ARTICLE)).text == ARTICLE_TEXT


def test_an_unclosed_menu_does_not_take_the_article_with_it():
    assert read_html(f"<nav>{LINKS}{ARTICLE}").text.endswith(ARTICLE_TEXT)


def test_an_old_page_keeps_its_headings_and_link_lists():
    page = (
        "<CENTER><H2>CS 101</H2></CENTER><UL><LI><A HREF=a>Syllabus</A><LI><A HREF=b>Homework</A></UL><ADDRESS>Room 5"
    )
    assert read_html(page).text == "CS 101\nSyllabus\nHomework\nRoom 5"


def test_a_thread_served_in_noscript_is_read():
    page = f"<body><div id=app></div><noscript>{ARTICLE * 10}</noscript>"
    assert read_html(page).text == "\n".join([ARTICLE_TEXT] * 10)


def test_a_frameset_gives_its_text_for_old_browsers():
    page = "<title>Ann</title><frameset><frame src=a><noframes><p>My thesis</p></noframes></frameset>"
    assert read_html(page) == ("Ann", "", "My thesis", None)


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("", "no_text"),
        ("<body> <img src=a> | </body>", "no_text"),
        ('<title>React App</title><noscript>You need to enable JavaScript.</noscript><div id="root"></div>', "no_text"),
        ('<title>Shop</title><div id="app">Loading...</div><script src="app.js"></script>', "no_text"),
        (f'<title>News</title><div class="cookie-wall">{CONSENT}</div>', "blocked"),
        ("<h1>Before you continue</h1><p>We use cookies and data to deliver services.</p><a>Accept all</a>", "blocked"),
        ("<title>Just a moment...</title><h1>example.org</h1>", "blocked"),
        ('<h1>Hold on</h1><p>Please verify you are a human.</p><div class="g-recaptcha"></div>', "blocked"),
        ('<form><div class="h-captcha"></div></form>', "blocked"),
    ],
)
def test_pages_with_nothing_of_their_own_are_skipped(page, reason):
    content = read_html(page)
    assert (content.skipped, content.text) == (reason, "")


@pytest.mark.parametrize(
    "text",
    [
        "Cream the butter and sugar, then bake the cookies for ten minutes.",
        "A cookie is a small file that a site stores in a browser. European law requires consent for most of them.",
        'Banners say "we use cookies" for a legal reason. A directive of 2009 made consent a duty of every publisher.',
        "A CAPTCHA asks you to prove you are human. Machines now solve most of them faster than people do.",
    ],
)
def test_articles_about_cookies_and_captchas_are_read(text):
    page = f'<div class="cookie-post"><h1>Explained</h1><p>{text}</p></div><div class="g-recaptcha"></div>'
    assert read_html(page) == ("", "", f"Explained\n{text}", None)


@pytest.mark.parametrize("tag", ["<div>", "<b>", "<table><tr><td>", "<a href=x>", "<ul><li>", "<div class=nav>"])
def test_endless_nesting_is_read_up_to_the_limit(tag):
    text = read_html(f"{tag}word " * 100_000).text
    assert text.split()[:100] == ["word"] * 100
    assert len(text) <= limits.BODY_CHARACTERS


def test_an_article_after_megabytes_of_script_and_images_is_found():
    page = f'<script>{"let x = 1;" * 500_000}</script><img src="data:image/png;base64,{"A" * 5_000_000}">{ARTICLE}'
    assert read_html(page).text == ARTICLE_TEXT
