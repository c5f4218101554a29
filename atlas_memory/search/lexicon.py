"""Search's word lists, for English as programmers use it."""

from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.search.words import stem

STOP_WORDS = frozenset(
    """a about an and any are as at be been being by can could did do does for from had has have how i if in
    into is it its me my of on or our s should so some something than that the their them then there these
    this those to was we were what when where whether which while who why will with would you your""".split()  # noqa: SIM905
)

# Words that surround a name in a question: "show the source of wsgi_app".
ASKING_WORDS = frozenset(
    """called callers calls code declaration declared defined defines definition explain find implementation
    implemented locate located look mean named please search show source up usage usages used uses work
    works""".split()  # noqa: SIM905
)

# Words of a spoken question that say nothing of its subject: "which bit does that, and who else needs it?"
SPOKEN_WORDS = frozenset(
    """actually again also anything anywhere bit call else exactly function happens hello hey hi just know
    need needs one part piece really somewhere still stuff tell thank thanks thing use want whats
    wheres""".split()  # noqa: SIM905
)

TYPE_WORDS = {word: type for type, kind in ENTITY_KINDS.items() for word in kind.words}

# A query with one of these asks for supporting code, which is then not marked down.
SUPPORTING_TERMS = frozenset(map(stem, ("test", "example", "migration", "benchmark", "fixture", "demo")))

_SYNONYMS = """
    add append insert attach register
    argument arg parameter param
    average mean avg
    build create make generate construct new
    cache memoize remember
    check verify validate ensure
    checkpoint ckpt
    clear reset flush clean
    combine merge join
    command cmd
    compare cmp
    compute calculate
    context ctx
    convert turn transform cast
    copy clone duplicate
    database db
    delete remove drop strip discard
    destination dest dst target
    directory folder dir
    error exception failure exc
    find locate lookup search detect
    get fetch retrieve
    image img picture
    index idx
    largest maximum max highest biggest
    load read
    message msg
    number num count
    package pkg
    raise throw
    reverse invert flip
    run execute invoke call
    save write store persist dump
    select choose pick
    setting config configuration option
    shorten truncate trim cut
    show display print render draw
    size length len
    skip ignore exclude omit
    smallest minimum min lowest
    sort order
    source src
    split divide
    start begin launch
    stop end finish close terminate
    string str text
    temporary temp tmp
    update change modify edit
    url link uri
"""
SYNONYMS = {
    stem(word): [stem(other) for other in line.split() if other != word]
    for line in _SYNONYMS.splitlines()
    for word in line.split()
}

# What research code calls a phrase.
SHORTHANDS = {
    ("learning", "rate"): ("lr",),
    ("weight", "decay"): ("wd",),
    ("batch", "size"): ("bs", "bsz"),
    ("standard", "deviation"): ("std", "sd"),
    ("confidence", "interval"): ("ci",),
    ("cross", "validation"): ("cv",),
    ("data", "frame"): ("df",),
    ("ground", "truth"): ("gt",),
    ("moving", "average"): ("ema",),
    ("mixed", "precision"): ("amp", "fp16"),
    ("squared", "error"): ("mse",),
    ("random", "number"): ("rng",),
}
