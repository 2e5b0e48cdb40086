"""The summary of the stored state, which every read starts from."""

import msgspec

# Covers the layout of the keys, and how text becomes stored words.
STATE_FORMAT = 2


class Summary(msgspec.Struct, frozen=True):
    # Redis's clock, in seconds. It is the one that all workers share.
    now: float = 0
    format: int = 0
    # New after a reset, a restore or an upgrade. Workers wait while one is under way.
    epoch: str = ""
    restoring: bool = False
    upgrading: bool = False

    pages: int = 0
    words: int = 0
    # The last entries in the logs of the page records and the index. They never repeat, even if Redis loses some.
    records_entry: str = ""
    index_entry: str = ""
    # How often a page has changed what it teaches, and the entry in which one last did.
    lessons: int = 0
    lesson_entry: str = ""
    # A script that changes counts first adds one to `begun`, and last overwrites `ended` with one more than it was.
    begun: int = 0
    ended: int = 0

    # The last change that took effect, the last edit, and how many lists of nodes labels have grown since that.
    taxonomy_version: str = ""
    taxonomy_edit: str = ""
    taxonomy_growths: int = 0
    nodes: int = 0
    # The last record that was read from the taxonomy topic, and the last copy of the whole that it held.
    taxonomy_offset: int = -1
    taxonomy_record: str = ""
    taxonomy_copy: str = ""

    lease: str = ""
    manifest: str = ""
    # The manifest of a large base that is about to be published, so that workers can load it beforehand.
    upcoming: str = ""
    # The latest model that had caught up with the labelled pages, and its size.
    settled_model: int = 0
    settled_pages: int = 0

    has_directory: bool = False
    # If the index lacks pages: a time, in microseconds, that none of their content is newer than.
    dropped_until: int = 0
    # Since when the index could take them back, if it can.
    room_since: float = 0
    # Once Kafka has lost records, a row is no proof of an entry.
    rows_may_dangle: bool = False
    # When something last called for a sweep, and for learned pages that the directory lacks to be added to it.
    sweep_wanted: float = 0
    backfill_wanted: float = 0
    # When text was last removed from the directory.
    forgot_at: float = 0

    @property
    def torn_writes(self) -> int:
        """Redis drops a script that a crash cut short, but leaves it in its log and applies it at the restart after."""
        return self.begun - self.ended

    @property
    def index_is_partial(self) -> bool:
        return self.dropped_until > 0

    @property
    def knowledge(self) -> str:
        """Differs whenever something has been learned, forgotten or edited."""
        return f"{self.lesson_entry} {self.taxonomy_version}"
