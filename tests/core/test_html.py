"""Reading HTML. The pages are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


PROSE = [
    "Halley's comet returns to the inner solar system every seventy-six years.",
    "Its nucleus is a dark lump of ice and dust some fifteen kilometres long.",
    "The tail always points away from the Sun, whichever way the comet moves.",
    "Each October the Earth crosses its trail and the Orionid meteors appear.",
]
PARAGRAPHS = "".join(f"<p>{sentence}</p>" for sentence in PROSE)
BAKING = "<p>Knead the dough, let it rise for an hour, and bake it in a hot oven.</p>" * 8


@pytest.mark.parametrize(
    "page",
    [
        '<main><!--$?--><template id="B:0"></template><p>Fetching the story</p><!--/$--></main>'
        f'<div hidden id="S:1">{ARTICLE}</div><script>$RC("B:0","S:1")</script>',
        '<main><h1>Comets</h1><!--$?--><template id="xB:0"></template>Wait<!--/$--></main>'
        '<div hidden id="xS:0"><template id="xP:1"></template></div>'
        f'<div hidden id="xS:1">{ARTICLE[15:]}</div><script>$RS("xS:1","xP:1");$RC("xB:0","xS:0")</script>',
        f'<main><p>Loading...</p></main><div hidden id="late">{ARTICLE}</div>',
        f'<main><p>Loading the story…</p></main><div id="late">{ARTICLE}</div>',
        f'<my-post><template shadowrootmode="open">{ARTICLE}</template></my-post>',
        f"<x-a><template shadowrootmode=closed><x-b><template shadowroot=open>{ARTICLE}</template></x-b></template>",
        '<my-page><template shadowrootmode="open"><style>p {}</style><nav><slot name="menu"></slot></nav>'
        f'<main><slot>Nothing here</slot></main></template><div slot="menu">{LINKS}</div>{ARTICLE}</my-page>',
        f"{ARTICLE}<template><main>{BAKING}</main></template>",
    ],
)
def test_streamed_parts_and_shadow_roots_are_read_as_a_browser_shows_them(page):
    assert read_html(f"<body>{page}") == ("", "", ARTICLE_TEXT, None)


def test_a_page_may_have_thousands_of_shadow_roots():
    icons = "<x-icon><template shadowrootmode=open><svg></svg></template></x-icon>" * 3000
    assert read_html(f"{icons}<x-a><template shadowrootmode=open>{ARTICLE}</template></x-a>").text == ARTICLE_TEXT


@pytest.mark.parametrize(
    "hiding",
    [
        "hidden",
        'style="display:none"',
        'style="color: red; DISPLAY : None !important"',
        'style="visibility: hidden"',
        'style="position:absolute;left:-9999px"',
    ],
)
def test_hidden_text_is_left_out_unless_it_is_the_page(hiding):
    for hidden in (BAKING, f"<h1>Bread</h1>{BAKING}", f"<article><h1>Bread</h1>{BAKING}</article>"):
        assert read_html(f"{ARTICLE}<div {hiding}>{hidden}</div>").text == ARTICLE_TEXT
    assert read_html(f"<h1>Comets</h1><div {hiding}>{BAKING}</div>").text == "Comets"
    assert read_html(f"<p>Loading...</p><div {hiding}><nav>{LINKS}</nav>{ARTICLE}</div>").text == ARTICLE_TEXT
    assert read_html(f"<div {hiding}>{PARAGRAPHS}</div>").text.split("\n") == PROSE
    assert read_html(f"<body {hiding}>{ARTICLE}").text == ARTICLE_TEXT
    assert read_html(f"<div {hiding}>{CONSENT}</div>").skipped == "blocked"


@pytest.mark.parametrize("shown", ['hidden="until-found"', 'style="overflow:hidden;border:none;--display:none"'])
def test_what_only_looks_hidden_is_read(shown):
    assert read_html(f"{ARTICLE}<p {shown}>Tails</p>").text == f"{ARTICLE_TEXT}\nTails"


@pytest.mark.parametrize("box", ["footer", "aside", "nav", "header", 'div class="sidebar"', "div role=complementary"])
@pytest.mark.parametrize("page", ["{}{}", "<main>{}</main>{}"])
def test_prose_in_a_landmark_is_read_when_the_page_has_no_other(box, page):
    markup = page.format("<h1>Episode 3</h1><p>Listen.</p>", f"<{box}>{PARAGRAPHS}</{box.split()[0]}>")
    assert read_html(f"<nav>{LINKS}</nav>{markup}").text.split("\n") == ["Episode 3", "Listen.", *PROSE]


def test_a_landmark_must_hold_nearly_all_of_the_prose_and_no_small_print():
    assert read_html(f"{ARTICLE}<aside>{PARAGRAPHS}</aside>").text == ARTICLE_TEXT
    assert read_html(f"{ARTICLE}<aside>{PARAGRAPHS * 4}</aside>").text.endswith(PROSE[-1])
    assert read_html(f"<div id=app></div><footer>{PARAGRAPHS}<p>© The Comet Shop</p></footer>").skipped == "no_text"


@pytest.mark.parametrize(
    ("meta", "body", "skipped"),
    [
        (f'name="description" content="{PROSE[0]}"', '<div id="root"></div>', None),
        (f'property="og:description" content="{PROSE[0]}"', "<p>Please enable JavaScript.</p>", None),
        ('name="twitter:description" content="彗星と流星群の観測ガイド"', "", None),
        ('name="description" content="Web site created using create-react-app"', "", "no_text"),
        ('name="description" content="Home"', "", "no_text"),
        (f'name="description" content="{PROSE[0]}"', '<div class="h-captcha"></div>', "blocked"),
        ('name="description" content="This domain may be for sale!"', "", "parked"),
    ],
)
def test_a_description_of_its_own_saves_a_page_without_text(meta, body, skipped):
    content = read_html(f"<title>Atlas</title><meta {meta}><body>{body}")
    assert (content.skipped, content.text) == (skipped, "")


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (f"<title>Making sure you're not a bot!</title><main>{PARAGRAPHS}</main>", "blocked"),
        (f'<script id="anubis_challenge">{{}}</script><h1>Vérification</h1>{PARAGRAPHS * 6}', "blocked"),
        ("<title>Vercel Security Checkpoint</title><p>Website owner? Click here to fix</p>", "blocked"),
        ("<p>Request unsuccessful. Incapsula incident ID: 1234-5678</p>", "blocked"),
        ("The requested URL was rejected. Ask your administrator.<br>Your support ID is: 123456", "blocked"),
        ("<h1>Please wait while your request is being verified...</h1>", "blocked"),
        ("<p>Your browser is solving a proof-of-work puzzle to show that it is no scraper.</p>", "blocked"),
        ("<p>The owner of comets.example is offering it for sale.</p>", "parked"),
        ("<title>Un instant…</title><h1>example.org</h1>", "blocked"),
        (f"<title>comets.example</title><p>The domain comets.example may be for sale.</p>{LINKS}", "parked"),
        (f"<h1>comets.example</h1><a>Buy this domain</a><h2>Related searches</h2>{LINKS}", "parked"),
        ("<p>comets.example is parked free, courtesy of its registrar.</p>", "parked"),
        ("<h1>Diese Domain steht zum Verkauf!</h1>", "parked"),
        ("<h1>Домен продаётся</h1>", "parked"),
        ("<h1>此域名正在出售</h1>", "parked"),
        ("<p>This domain has expired. If it is yours, renew it now.</p>", "parked"),
        (f"<title>Comets.example is for sale | HugeDomains</title>{BAKING * 4}", "parked"),
        ("<title>Welcome to nginx!</title><p>If you see this page, the web server is working.</p>", "parked"),
    ],
)
def test_bot_walls_and_parked_domains_are_skipped(page, reason):
    content = read_html(page)
    assert (content.skipped, content.text) == (reason, "")


@pytest.mark.parametrize(
    "page",
    [
        '<h1>Parking</h1><p>Speculators park a name behind a page that says "this domain is for sale".</p>',
        "<title>Forbidden</title><p>A film of 1932 about a librarian on a cruise.</p>",
        "<h1>Farmhouse</h1><p>This house is for sale. Make an offer today.</p>",
        "<h1>Building plot</h1><p>The site is for sale with planning permission for two houses.</p>",
        "<h1>Scrapers</h1><p>Many archives now run Anubis, which sets each browser a proof-of-work puzzle.</p>",
        f"<h1>Bread</h1>{BAKING}<p>This domain is for sale.</p>",
    ],
)
def test_pages_that_only_mention_walls_or_sales_are_read(page):
    assert read_html(page).skipped is None


@pytest.mark.parametrize(
    "notice",
    [
        '<div id="cookies"><p>Sivusto käyttää evästeitä (cookies) mainontaan.</p><span>Hyväksyn</span></div>',
        '<div class="cookie-hint"><div>Cookies erleichtern unsere Dienste.</div><div><button> OK </button></div></div>',
        "<div><br>Um die Seite zu verbessern, verwenden wir Cookies.<br></div>",
    ],
)
def test_notices_without_a_known_wording_or_a_box_are_left_out(notice):
    assert read_html(ARTICLE + notice).text == ARTICLE_TEXT


SOUP = [
    *("<main>", "</main>", "<article>", "<footer>", "<nav>", "<header>", "</div>", "<table>", "<svg>", "<frameset>"),
    *("<div hidden>", '<div class="cookie-bar">', "<template shadowrootmode=open>", "</template>", "<slot>", "<x-a>"),
    *(
        '<template id="B:0">',
        '<div hidden id="S:0">',
        '<script>$RC("B:0","S:0");$RS("B:0","S:0")</script>',
        "<!--/$-->",
    ),
    *("<noscript>", "<button>", "<html role=main>", "\ud83d", ARTICLE, PARAGRAPHS, CONSENT, LINKS),
]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(SOUP), max_size=14).map("".join))
def test_any_markup_gives_either_text_or_a_reason(page):
    content = read_html(page)
    assert bool(content.text) != bool(content.skipped)
