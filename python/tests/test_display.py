"""`sagitta display`, as far as it needs no browser; browser_display.py has the rest."""

import base64
import json
import re
import shutil
import zlib
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest
from display_files import BIG_ID, HOSTILE, HOSTILE_NAME, add_product, new_file, write_hostile
from sagitta._errors import Error, UsageError
from sagitta.display import _choice, main


class Page(HTMLParser):
    def __init__(self, source, folder, *options):
        super().__init__()
        path = folder / "page.html"
        assert main([str(source), "--output", str(path), "--force", *options]) == 0
        self.tags, self.scripts, self.text = [], {}, path.read_text("utf-8")
        self.feed(self.text)
        self.data = json.loads(self.scripts["application/json"])
        self.ids = [int(event["id"]) for event in self.data["events"]]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.cdata_elem == "script":
            self.scripts[self.tags[-1][1]["type"]] = text

    def columns(self, place):
        block = self.data["events"][place]["block"]
        planes = np.frombuffer(zlib.decompress(base64.b64decode(block["text"])), np.uint8)
        found = {}
        for product, (rows, items) in zip(self.data["products"], block["sizes"], strict=True):
            for column in product["columns"]:
                dtype = np.dtype(column["type"])
                mine, planes = np.split(
                    planes, [dtype.itemsize * (items if column["countedBy"] else rows)]
                )
                values = mine.reshape(dtype.itemsize, -1).T.tobytes()
                found[product["label"], column["name"]] = np.frombuffer(values, dtype)
        assert planes.size == 0
        return found


def test_every_column_arrives_bit_for_bit(demo_file, tmp_path):
    page = Page(demo_file, tmp_path)
    events = [page.columns(place) for place in range(5)]
    with h5py.File(demo_file) as file:
        for label in ("hits", "tracks", "vertices", "pf_clusters"):
            for name in set(file[label]) - {"offsets"}:
                joined = np.concatenate([event[label, name] for event in events])
                assert joined.tobytes() == file[label][name][:].tobytes(), (label, name)
        assert [len(e["hits", "x"]) for e in events] == list(np.diff(file["hits/offsets"]))


def test_the_page_names_nothing_outside_itself(demo_file, tmp_path):
    page = Page(demo_file, tmp_path)
    addresses = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    addresses += json.loads(page.scripts["importmap"])["imports"].values()
    assert len(addresses) > 10 and all(address.startswith("data:") for address in addresses)
    assert not re.search(r"url\(|@import|https?:", page.text)


def test_texts_and_ids_survive(demo_file, tmp_path):
    page = Page(write_hostile(tmp_path), tmp_path)
    assert [tag for tag, _ in page.tags] == [tag for tag, _ in Page(demo_file, tmp_path).tags]
    assert "<!--" not in page.text
    assert page.data["name"] == f"{HOSTILE_NAME}.h5"
    assert page.data["chain"] == page.data["events"][1]["skipReason"] == HOSTILE
    assert page.ids == [2**64 - 2, 2**64 - 1]
    assert page.columns(0)[HOSTILE_NAME, "id"].tolist() == [BIG_ID]


def test_a_file_name_need_not_be_utf8(demo_file, tmp_path):
    assert Page(shutil.copy(demo_file, tmp_path / "caf\udce9.h5"), tmp_path).ids == [0, 1, 2, 3, 4]


def test_the_default_takes_what_fits_and_says_so(demo_file, tmp_path, monkeypatch, capsys):
    whole = Page(demo_file, tmp_path).data
    assert whole["eventsNote"] == "All 5 events are here."
    two = sum(len(block["text"]) for block in whole["conditionBlocks"])
    two += len(json.dumps(whole["events"][:2]))
    for room, ids in ((two, [0, 1]), (1, [0])):
        monkeypatch.setattr(_choice, "DEFAULT_BYTES", room)
        page = Page(demo_file, tmp_path)
        assert page.ids == ids
        assert (
            f"The first {len(ids)} of 5 events; {5 - len(ids)} left out" in page.data["eventsNote"]
        )
        assert page.data["eventsNote"] in capsys.readouterr().out
    assert Page(demo_file, tmp_path, "--ids", "0-").ids == [0, 1, 2, 3, 4]
    monkeypatch.setattr(_choice, "_MOST_BYTES", two)
    with pytest.raises(Error, match="only 2 of the 5 events fit"):
        Page(demo_file, tmp_path, "--ids", "0-")


def test_many_small_events_are_limited_by_number(tmp_path):
    new_file(tmp_path / "many.h5", range(600)).close()
    assert Page(tmp_path / "many.h5", tmp_path).ids == list(range(500))


def test_ids_are_those_of_a_filtered_file(tmp_path):
    path = tmp_path / "filtered.h5"
    new_file(path, [3, 7, 8, 20, 41], [1, 0, 2, 0, 1], ["a", "b", "c"]).close()
    page = Page(path, tmp_path, "--ids", "41,5-10,8")
    assert page.ids == [7, 8, 41]
    assert [event["skipReason"] for event in page.data["events"]] == ["", "b", "c"]
    assert page.data["eventsNote"] == "3 of 5 events, chosen by --ids; 2 left out."
    with pytest.raises(UsageError, match="no event with the id 9-19; its ids lie between 3 and 41"):
        Page(path, tmp_path, "--ids", "3,9-19")


@pytest.mark.parametrize("ids", ["", "a", "3-1", "1,,2", "1-2-3", str(2**64)])
def test_bad_ids_are_refused(ids, demo_file, tmp_path):
    with pytest.raises(UsageError, match="--ids"):
        Page(demo_file, tmp_path, "--ids", ids)
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_drawn_is_named(tmp_path, capsys):
    with new_file(tmp_path / "odd.h5", [0]) as file:
        add_product(file, "flat", "hits", [0, 1], {"x": [1], "y": [1]})
    assert Page(tmp_path / "odd.h5", tmp_path).data["products"] == []
    assert "Not drawn: flat." in capsys.readouterr().out


def test_other_products_are_drawn_by_their_columns(jets_file, tmp_path):
    page = Page(jets_file, tmp_path)
    products = {product["label"]: product for product in page.data["products"]}
    jets, sums, tags = (products[label]["shape"] for label in ("jets", "sums", "tags"))
    assert jets["hasPt"] and jets["hasDirection"] and not jets["hasPosition"]
    assert sums["vectors"] == ["met"] and not tags["hasDirection"]
    assert products["tags"]["rowsOf"] == "tracks" and products["tracks"]["shape"] is None
    columns = page.columns(0)
    assert columns["tags", "weight"].tolist() == (3 * columns["tracks", "pt"]).tolist()


def test_exit_statuses(demo_file, tmp_path, sagitta_python):
    page = tmp_path / "page.html"
    assert "All 5 events" in sagitta_python("display", demo_file, "--output", page).stdout
    assert "--force" in sagitta_python("display", demo_file, "--output", page, status=2).stderr
