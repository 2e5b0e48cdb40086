"""Tells a domain that has no site yet, or none any more: one for sale, or a host's or a web server's placeholder."""

import re

_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_NAME = rf"(?:(?:the |this )?(?:premium )?(?:domain(?: name)?|web ?site|web page)(?: {_DOMAIN})?|{_DOMAIN})"
# The start of a sentence or a title. An article on the subject has such words in the middle of its sentences.
_NOTICE = re.compile(
    rf"(?:^|[.!?|:] | - )\W{{0,3}}(?:{_NAME} (?:(?:is|may be|might be) (?:now |currently )?"
    r"(?:(?:available |up )?for (?:sale|purchase)|parked)|(?:has|is) expired|was (?:recently|just) registered)"
    r"|(?:buy|purchase|get|inquire about|make an offer (?:on|for)) this domain|domain (?:name )?for sale\W*$"
    rf"|the owner of {_NAME} is offering it for sale|interested in (?:buying )?this domain|this domain is registered at"
    r"|parked domain\W*$|this (?:account|domain) has been (?:suspended|registered)|future home of something"
    rf"|(?:diese domain|die domain {_DOMAIN}|{_DOMAIN}) (?:steht zum verkauf|ist zu verkaufen|kaufen|wurde .{{0,20}}"
    r"registriert)|hier entsteht (?:in kürze )?eine neue (?:internetpräsenz|webse?ite)"
    r"|ce (?:nom de )?domaine est (?:à vendre|en vente)|este dom[ií]nio está (?:en venta|a la venta|à venda)"
    r"|questo dominio è in vendita|(?:dit domein|deze domeinnaam) is (?:te koop|geregistreerd|gereserveerd)"
    rf"|(?:этот )?домен(?: {_DOMAIN})? (?:прода[её]тся|припаркован)"
    r"|(?:此|该|本)?域名.{0,4}(?:出售|转让)|このドメインを購入)",
    re.MULTILINE,
)
_SUBJECTS = ("domain", "domin", "domín", "domein", "sale", "parked", "suspended", "verkauf", "entsteht", "future home")
_OTHER_SCRIPTS = ("домен", "域名", "ドメイン")
# These pages may be long, but their titles are their own.
_PLACEHOLDER_TITLE = re.compile(
    r"welcome to (?:nginx|openresty|centos)!?|apache2 \w+ default page\b.*|iis(?:\d| windows(?: server)?)"
    r"|test page for the (?:apache|nginx) .*|http server test page.*|web server's default page|default web site page"
    r"|account suspended|caddy works!|parked domain name on .*"
    rf"|{_DOMAIN} is for sale\W+(?:hugedomains|dan|sedo|afternic|godaddy|atom|brandbucket|buydomains)(?:\.com)?"
)

_PAGE_CHARACTERS = 1500
# What a parked page may say in long lines beside its notice. The rest of it is advertisers' links.
_PROSE_CHARACTERS = 400
_LONG_LINE_CHARACTERS = 60


def is_parked(title: str, text: str) -> bool:
    title = title[:200].lower()
    if _PLACEHOLDER_TITLE.fullmatch(title):
        return True
    if len(text) > _PAGE_CHARACTERS:
        return False
    page = f"{title}\n{text.lower()}"
    if not any(word in page for word in _SUBJECTS + _OTHER_SCRIPTS) or not _NOTICE.search(page):
        return False
    prose = (line for line in page.split("\n") if len(line) > _LONG_LINE_CHARACTERS and "domain" not in line)
    return sum(map(len, prose)) < _PROSE_CHARACTERS
