"""Small programs drawn at random. Names are few, so that the pieces refer to each other."""

from textwrap import indent

PATHS = [
    "a.py",
    "b.py",
    "p/__init__.py",
    "p/a.py",
    "p/b.py",
    "p/__init__.pyi",
    "conftest.py",
    "p/test_a.py",
    "p/q/a.py",
    "src/p/a.py",
    "src/b/__init__.py",
]
CHOICES = {
    "module": ["a", "b", "p", "p.a", "p.b", "p.q.a", ".", ".a", ".b", "..", "os"],
    "class": ["A", "B", "C"],
    "function": ["f", "g"],
    "method": [
        "run",
        "do_it",
        "do_it",
        "__init__",
        "__call__",
        "__iter__",
        "__enter__",
        "__get__",
        "forward",
    ],
    "name": ["<class>", "<function>", "a", "b", "v"],
    "type": [
        "<class>",
        "<class>",
        "list[<class>]",
        "'<class> | None'",
        "<name>",
        "a.<class>",
        "nn.Module",
        "Protocol",
        "dict",
    ],
    "value": [
        *("<name>", "<class>()", "<class>(<value>)", "<function>(<value>)", "x", "x", "self", "self.v"),
        *("<value>.<method>(<value>)", "x.<method>()", "self.<method>(x)", "super().<method>(x)"),
        *("[<value>]", "(<value>, <value>)[0]", "<value>.<name>", "(<value> or <value>)", "x()"),
        *("<function>(x=<value>)", "<function>(*x)"),
        *("nn.Sequential(<value>)", "nn.wrap(<value>)", "x[<value>]"),
    ],
    "line": [
        *("<value>", "return <value>", "return <value>", "x = <value>", "self.v = <value>"),
        *("v.append(<value>)", "for x in <value>: x.<method>()", "with <value> as x: x.<method>()"),
        "if isinstance(x, <class>): x.<method>()",
    ],
    "hint": ["", "", ": <type>"],
    "decorator": [
        "",
        "",
        "",
        "@property\n",
        "@classmethod\n",
        "@<name>\n",
        "@fixture\n",
        "@singledispatch\n",
        "@f.register\n",
    ],
    "member": ["<decorator>def <method>(self, x<hint>):\n <line>\n <line>"] * 3 + ["v<hint> = <value>"],
    "statement": [
        *("from <module> import <name>", "from <module> import *", "from <module> import *", "import a, b"),
        *("v<hint> = <value>", "<class> = <name>", "__all__ = ['<name>', '<name>']", "<value>"),
        *["<decorator>def <function>(x<hint>):\n <line>\n <line>"] * 3,
        *["class <class>:\n<members>", "class <class>(<type>):\n<members>"] * 2,
        "class <class>(<class>, <class>):\n<members>",
        *(
            "from torch import nn\nfrom typing import Protocol",
            "sys.path.append('p')",
            "def test_it(f, g):\n <line>",
        ),
    ],
}


def draw(random, kind="statement"):
    if kind == "members":
        return indent("\n".join(draw(random, "member") for _ in range(2)), " ")
    text, *holes = random.choice(CHOICES[kind]).split("<")
    for hole in holes:
        name, _, rest = hole.partition(">")
        text += draw(random, name) + rest
    return text


def program(random):
    """The statements of each file."""
    return {path: [draw(random) for _ in range(6)] for path in random.sample(PATHS, 5)}


def change(random, files):
    """Another program: a file is added, removed or renamed, or one statement is."""
    files, path = dict(files), random.choice(PATHS)
    statements = files.pop(path, [])
    at = random.randint(0, len(statements))
    match random.choice(["remove", "rename", "insert", "insert", "replace", "replace", "cut"]):
        case "rename":
            files[random.choice(PATHS)] = statements
        case "insert":
            files[path] = [*statements[:at], draw(random), *statements[at:]]
        case "replace":
            files[path] = [*statements[:at], draw(random), *statements[at + 1 :]]
        case "cut":
            files[path] = [*statements[:at], *statements[at + 1 :]]
    return files
