"""web/src/api/rows.ts holds the columns of the views that the page reads by name.

The viewer is bundled before the tool is built, so that file is checked in. To write it anew:

    UPDATE_ROW_TYPES=1 python3 -m pytest tests/e2e/project/test_row_types.py
"""

import json
import os
import re

from fingerprints import FIXTURES
from harness import ROOT
from viewer_client import Viewer

FILE = ROOT / "web/src/api/rows.ts"
HEADER = "// Written from the views by tests/e2e/project/test_row_types.py. Do not edit.\n\n"
TYPES = {"text": "string", "any": "string | number"}

# What a view needs before it answers.
QUERIES = {"butterfly": "function-id=1", "call-stack": "stack-id=1", "source": "file-id=1",
           "function-facts": "function-id=1", "function-histogram": "function-id=1",
           "search": "text=a"}


def views_read_by_name():
    sources = "".join(path.read_text() for path in (ROOT / "web/src").rglob("*.ts*"))
    return sorted(set(re.findall(r"(?:ViewRow<|useView\(|fetchView\()\s*'([\w-]+)'", sources)))


def columns_of(viewer, view):
    """Some kinds of capture add columns. Those named after a performance counter are left out."""
    columns = {}
    for number in range(len(FIXTURES)):
        answer = viewer.ask(f"api/captures/{number}/views/{view}?{QUERIES.get(view, '')}")
        if answer.status == 200:
            table = json.loads(answer.text)
            columns |= {"depth": "number"} if table["tree"] else {}
            columns |= {column["key"]: TYPES.get(column["kind"], "number")
                        for column in table["columns"] if column["key"].isidentifier()}
    assert columns, f"{view}: {answer.text}"
    return columns


def test_the_pages_row_types_are_those_of_the_views(tickscope):
    viewer = Viewer(tickscope, "--no-browser", *FIXTURES)
    text = HEADER + "export interface ViewColumns {\n"
    for view in views_read_by_name():
        fields = "".join(f"    {key}: {kind};\n" for key, kind in columns_of(viewer, view).items())
        text += f"  '{view}': {{\n{fields}  }};\n"
    text += "}\n"
    if os.environ.get("UPDATE_ROW_TYPES"):
        FILE.write_text(text)
    assert FILE.read_text() == text, __doc__
