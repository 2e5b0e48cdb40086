"""Every constant that was chosen by trying values on slices of training data. One choice serves all data.

Kernels take these as arguments. Numba's cache would not notice a change to a constant that they had imported.
"""

from typing import NamedTuple


class Features(NamedTuple):
    """How the linear model turns a page into a vector."""

    title_weight: float = 3.0
    # The body's first word counts 1 + early_bonus times, and the bonus has halved after early_words.
    early_bonus: float = 1.5
    early_words: float = 30.0
    # Pairs are taken from this many words of each field.
    pair_words: int = 200
    stem_weight: float = 0.7
    pair_weight: float = 0.6
    # Opening words and the URL are each scaled to a fixed length against the text, so that it cannot drown them.
    opening_length: float = 0.4
    url_length: float = 0.4
    rarity_power: float = 1.15
    # A word that the base has never seen counts this much of the rarest one.
    unknown_weight: float = 0.5
    # A page far longer than the learned ones matches every large node a little, so its vector is shortened. This is
    # what keeps a model of a directory's blurbs from being too sure of whole pages.
    usual_size_quantile: float = 0.95
    length_power: float = 0.1


class Profiles(NamedTuple):
    """How the linear model finds the nodes that are worth judging for a page."""

    # A feature points to this many nodes at most, so finding a page's nodes costs the same in any hierarchy.
    nodes_per_feature: int = 80
    rarity_power: float = 2.0
    size_power: float = 0.1
    opening_weight: float = 0.2
    url_weight: float = 1.0
    stem_weight: float = 0.7
    # A node is not worth judging if it matches a page this much less than the best one does.
    least_share: float = 0.1
    # A page is a negative example for this many of its nearest nodes, and for the units above them.
    rivals: int = 14
    # A full fit finds them by the features that are at least this much as telling as the page's most telling one.
    telling_share: float = 0.15


class Solver(NamedTuple):
    """Scores are margins plus 1."""

    positive_aim: float = 2.0
    negative_ceiling: float = 0.3
    # 1 / 2C in the usual notation.
    positive_slack: float = 0.35
    negative_slack: float = 0.5
    smallest_dual: float = 0.03
    smallest_weight: float = 0.035
    passes: int = 4
    # The last trial goes on to be the whole fit, with fewer passes, if it lacked no more than this share of the pages.
    warm_share: float = 0.12
    warm_passes: int = 2


class Patches(NamedTuple):
    # Old pages that may answer back: a fixed number, some more for each new page, and some for each new branch.
    neighbours: int = 20
    neighbours_per_page: float = 1.5
    neighbours_per_branch: int = 50
    # An example takes part if it is this close to its margin.
    near_margin: float = 0.15
    # A change of weight is published if it is this much of a typical value in a page's vector.
    smallest_change: float = 0.1
    most_changes_per_page: int = 3500
    solver: Solver = Solver(positive_aim=1.85, negative_ceiling=0.45)
    # Whoever corrects a page expects its like to follow at once. So a correction gets less slack than is best for
    # pages in bulk: this much of it, times its damped length. A patch of few rows is taken to be corrections too.
    correction_slack: float = 0.7
    few_rows: int = 4
    # The old pages with a feature would resist a change of its weight, and most of them are not asked. So a weight
    # moves less the commoner its feature is: by its rarity over the greatest, to this power.
    rarity_power: float = 3.0
    # A new base is due once this share of the pages has changed.
    largest_share: float = 0.1


class Signals(NamedTuple):
    """What the blend knows of a shortlisted node. As a value, this is a weight for each."""

    margin: float
    ancestors_margin: float
    parent_margin: float
    facet_margin: float
    has_facet: float
    affinity: float
    size: float
    is_empty: float
    name_match: float
    ancestors_name_match: float


class Cues(NamedTuple):
    """What a probability is read from. As a value, this is a weight for each."""

    constant: float = 0.0
    share_log_odds: float = 0.0  # of the node's share of the blend
    margin: float = 0.0
    # The page's best margin, averaged with the parent's, and its best affinity. Both are low if it fits nowhere.
    top_margin: float = 0.0
    top_affinity: float = 0.0
    log_share: float = 0.0  # lets small shares follow another slope than large ones


class Calibrating(NamedTuple):
    # Calibration wants this many held-out pages. A small corpus gives them by holding out several slices in turn.
    held_out_pages: int = 2500
    fewest_slices: int = 6
    # The weights that fitting starts from, and stays near while there are few pages.
    blend: Signals = Signals(
        margin=4.0,
        ancestors_margin=2.0,
        parent_margin=0.0,
        facet_margin=1.5,
        has_facet=1.0,
        affinity=3.5,
        size=0.0,
        is_empty=-0.5,
        name_match=4.0,
        ancestors_name_match=0.5,
    )
    first: Cues = Cues(constant=-0.8, share_log_odds=0.6, margin=0.8, top_margin=0.5)
    later: Cues = Cues(share_log_odds=0.8, margin=0.5)
    branch: Cues = Cues(constant=-0.8, share_log_odds=0.6, margin=1.3)
    belonging: Cues = Cues(constant=1.0, top_margin=3.0)
    pull: float = 1.0
    # A crawl holds pages that fit no node, and labelled pages include none. So each held-out page also stands in
    # for such an outsider, with its own branch hidden. This is the weight of a stand-in against a real page.
    outsider_weight: float = 0.025
    # "Here or below" is what users act on. It is fitted as if more pages were outsiders, and then lowered by this
    # much in log-odds, because taking the deepest node that passes favours those that were overrated.
    branch_outsider_weight: float = 0.1
    branch_caution: float = 0.45
    # A page is unfamiliar if its share of known words is below this much of a typical held-out page's.
    familiarity_share: float = 0.5
    least_familiarity: float = 0.01


class FirstLabels(NamedTuple):
    # Doubt has halved once there are this many labelled pages. Labels may simply not cover the whole taxonomy.
    many_pages: int = 1000
    smallest_doubt: float = 0.05
    # A unit is fully doubted once its branch's share of the labels exceeds its share of the nodes by this much,
    # and once its pages have a few times this many words.
    full_excess: float = 0.25
    telling_words: float = 120.0
    # Scores and affinities from these up are never doubted, and those below lose more the lower they are.
    strong_score: float = 2.0
    strong_affinity: float = 1.0
    steepness: float = 5.0
    # The calibration on held-out pages counts (1 - doubt) to this power, and the cautious weights count the rest.
    trust_power: float = 3.0


FEATURES, PROFILES, SOLVER, PATCHES = Features(), Profiles(), Solver(), Patches()
CALIBRATING, FIRST_LABELS = Calibrating(), FirstLabels()
# How many nodes are judged for each page.
SHORTLIST = 20
# A name is a facet once this many nodes share it.
FACET_NODES = 3
# Size tells little beyond this many pages, and a weight fitted to small differences there would swamp a new node.
AMPLE_PAGES = 20
