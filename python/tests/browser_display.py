"""The display in headless Chromium. pytest collects this only if named, by .ci/checks/browser."""

import shutil

import h5py
import numpy as np
import pytest
from display_files import (
    BIG_ID,
    HOSTILE,
    HOSTILE_NAME,
    new_file,
    write_helices,
    write_hostile,
    write_telescope,
)
from playwright.sync_api import sync_playwright
from sagitta.display import main

WHITE, YELLOW = [255, 255, 255], [255, 215, 94]  # the selected object, and its relatives


class Display:
    """Acts through the mouse and the keyboard; reads the page's state only to aim and to judge."""

    def __init__(self, page):
        self.page = page
        self.settle()

    def settle(self):
        self.page.wait_for_function("!document.querySelector('[aria-busy=true]')")

    def ask(self, expression):
        return self.page.evaluate(f"import('app').then(({{ app }}) => {expression})")

    def of_view(self, view, expression):
        return self.ask(
            f"app.views.filter(v => v.element.id == '{view}').map(v => {expression})[0]"
        )

    def pixel(self, view, u, v):
        x, y = self.of_view(view, f"[v.camera.x({u}), v.camera.y({v})]")
        box = self.page.locator(f"#{view} canvas").bounding_box()
        return box["x"] + x, box["y"] + y

    def click(self, view, u, v):
        self.page.mouse.click(*self.pixel(view, u, v))
        self.settle()

    def press(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def zoom(self, view, u, v, turns):
        for _ in range(turns):
            before = self.of_view(view, "v.camera.zoom")
            self.page.mouse.move(*self.pixel(view, u, v))
            self.page.mouse.wheel(0, -400)
            while self.of_view(view, "v.camera.zoom") == before:
                self.page.wait_for_timeout(10)
        self.settle()

    def colours(self, view, u, v, reach=1):
        corner = f"Math.floor(v.camera.x({u})) - {reach}, Math.floor(v.camera.y({v})) - {reach}"
        area = f"{corner}, {2 * reach + 1}, {2 * reach + 1}"
        data = self.of_view(view, f"[...v.canvas.getContext('2d').getImageData({area}).data]")
        return np.reshape(data, (-1, 4))[:, :3].tolist()

    def picture(self, view):
        return self.of_view(view, "v.canvas.toDataURL()")

    def highlighted(self, label):
        return self.ask(
            f"app.scene.highlighted.filter(o => o.table.label == '{label}').map(o => o.row)"
        )

    def text(self, selector):
        return self.page.locator(selector).first.text_content()

    def columns(self):
        rows = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return {
            name: rest for name, *rest in self.page.eval_on_selector_all("aside tr[title]", rows)
        }

    def misses(self):
        """In cm, from each hit of each track to the track's path."""
        return np.array(self.ask(MISSES))


MISSES = """{
  const [table] = app.scene.shown("tracks");
  return table.allRows().flatMap(row => app.scene.members({ table, row }).map(hit => {
    const [x, y, z] = ["x", "y", "z"].map(axis => hit.table.data[axis][hit.row]);
    return Math.min(...app.scene.path(table, row).map(arc => {
      const at = arc.at(Math.min(Math.max(arc.passes({ x, y, z }), 0), arc.length));
      return Math.hypot(at.x - x, at.y - y, at.z - z);
    }));
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )


@pytest.fixture
def display(browser, tmp_path):
    """Opens a file's page. Afterwards, no page may have logged an error or asked for anything."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, offline=True)
    context.set_default_timeout(120_000)
    faults = []

    def open_page(source):
        path = tmp_path / f"page{len(context.pages)}.html"
        assert main([str(source), "--output", str(path)]) == 0
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url != path.as_uri() and faults.append(request.url)
        )
        page.goto(path.as_uri())
        return Display(page)

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def run(sagitta_program, tmp_path):
    def run_chain(chain, *options, status=0):
        path = tmp_path / "run.h5"
        sagitta_program("run", chain, "--device", "cpu", *options, "--output", path, status=status)
        return path

    return run_chain


def first_event(path, label):
    """The product's columns in the first event; a list column as one array for each row."""
    with h5py.File(path) as file:
        group, columns = file[label], {}
        rows = int(group["offsets"][1])
        for name in set(group) - {"offsets"}:
            if count := group[name].attrs.get("counted_by"):
                columns[name] = np.split(group[name][:], np.cumsum(group[count][:rows], dtype=int))[
                    :-1
                ]
            else:
                columns[name] = group[name][:rows]
        return columns


def in_views(hits, row):
    x, y, z = (float(hits[axis][row]) for axis in "xyz")
    return [("xy", x, y), ("rz", z, float(np.hypot(x, y)))]


def eta_phi(table, row):
    x, y, z = (float(table[axis][row]) for axis in "xyz")
    return float(np.arcsinh(z / np.hypot(x, y))), float(np.arctan2(y, x))


@pytest.mark.parametrize("tesla", [2, -2])
def test_helices_pass_through_exact_hits(tesla, display, tmp_path):
    path = write_helices(tmp_path / "helices.h5", tesla)
    page, hits = display(path), first_event(path, "points")
    assert len(page.misses()) == 20 and page.misses().max() < 1e-4
    page.press("#layers input")  # Without the hits, only tracks can light their places.
    for row in range(20):
        for place in in_views(hits, row):
            assert np.max(page.colours(*place)) > 100, (row, place)
    place = in_views(hits, 2)[0]
    page.zoom(*place, 7)  # to about 1.5 micrometres a pixel
    assert np.max(page.colours(*place)) > 100


def test_tracks_follow_a_field_map(display, tmp_path):
    misses = display(write_helices(tmp_path / "mapped.h5", 2, mapped=True)).misses()
    assert len(misses) == 20 and misses.max() < 0.03


def test_modules_are_relative_to_the_beam_spot(display, tmp_path):
    page = display(write_helices(tmp_path / "helices.h5", 2))
    for view, there, not_there in (("xy", (40, 0), (41, -2)), ("rz", (-85, 40), (45, 40))):
        assert np.max(page.colours(view, *there)) > 50 > np.max(page.colours(view, *not_there))


def test_fitted_tracks_pass_their_hits_with_the_beam_off_centre(display, run):
    beam = ["--set", "beam_spot.x=0.3", "--set", "beam_spot.y=-0.2", "--set", "beam_spot.z=2"]
    misses = display(run("demo", "--events", "1", *beam)).misses()
    assert len(misses) > 1000 and np.median(misses) < 0.01 and np.quantile(misses, 0.99) < 0.15


def test_a_whole_trackml_event_in_its_field_map(display, run, samples):
    page = display(run("trackml", "--input", samples / "trackml-full"))
    assert "125,576" in page.text("#layers")
    mapped = page.misses()
    page.ask("""{
      const centre = app.detector.field.at(0, 0, 0);
      app.detector.field = { isUniform: true, at: () => centre };
      return app.load(0);
    }""")
    assert np.median(mapped) < 0.1
    assert np.quantile(mapped, 0.99) < np.quantile(page.misses(), 0.99) / 2


def test_zoom_and_pan(display, demo_file):
    page = display(demo_file)
    whole, anchor, other = page.picture("xy"), page.pixel("xy", 6, 3), page.pixel("xy", 7, 3)
    page.zoom("xy", 6, 3, 1)
    assert page.pixel("xy", 6, 3) == pytest.approx(anchor, abs=3)
    assert page.pixel("xy", 7, 3)[0] - page.pixel("xy", 6, 3)[0] > 2 * (other[0] - anchor[0])
    assert page.picture("xy") != whole
    x, y = page.pixel("xy", 6, 3)
    page.page.mouse.down()
    page.page.mouse.move(anchor[0] - 60, anchor[1] + 40, steps=3)
    page.page.mouse.up()
    page.settle()
    assert page.pixel("xy", 6, 3) == pytest.approx((x - 60, y + 40), abs=2)
    assert page.text("aside h2") == "Event 0"  # A drag selects nothing.
    page.press("#xy [name=home]")
    assert page.picture("xy") == whole
    page.press("#rz [name=alone]")
    assert not page.page.is_visible("#xy") and page.of_view("rz", "v.size[1]") > 700


def test_selecting_a_track_and_its_vertex(display, demo_file):
    page = display(demo_file)
    hits, tracks, vertices = (first_event(demo_file, n) for n in ("hits", "tracks", "vertices"))
    row = int(max(vertices["tracks"][0], key=lambda track: tracks["pt"][track]))
    outer = np.mean([in_views(hits, hit)[0][1:] for hit in tracks["hits"][row][[0, -1]]], axis=0)
    page.zoom("xy", *outer, 2)
    for _ in range(8):  # Each click takes the next object under the pointer.
        page.click("xy", *outer)
        if page.highlighted("tracks") == [row] and page.text("aside h2").startswith("Track"):
            break
    shown = page.columns()
    assert set(shown) == set(tracks) and shown["pt"][1] == "GeV" and shown["var_tip"][1] == "cm^2"
    assert all(np.float32(shown[name][0]) == tracks[name][row] for name in set(tracks) - {"hits"})
    assert page.highlighted("hits") == tracks["hits"][row].tolist()
    page.press("#xy [name=home]")
    for place in in_views(hits, tracks["hits"][row][-1]) + [("rz", vertices["z"][0], 0)]:
        assert YELLOW in page.colours(*place)
    page.click("rz", vertices["z"][0], 0)
    assert page.text("aside h2").startswith("Vertex 0")
    assert page.highlighted("tracks") == vertices["tracks"][0].tolist()
    assert WHITE in page.colours("rz", vertices["z"][0], 0)
    page.page.keyboard.press("Escape")
    assert page.text("aside h2") == "Event 0"


def test_selecting_a_cluster_and_its_cell(display, run):
    path = run("demo", "--events", "1", "--keep", "pf_clusters,calo_hits")
    page = display(path)
    clusters, hits = first_event(path, "pf_clusters"), first_event(path, "calo_hits")
    cells = first_event(path, "conditions/calo_cells")
    assert page.page.locator(".view").count() == 1
    row = int(np.argmax(clusters["energy"]))
    page.click("eta-phi", *eta_phi(clusters, row))
    assert page.highlighted("pf_clusters") == [row]
    members = page.highlighted("calo_cells")
    assert cells["id"][members].tolist() == clusters["cells"][row].tolist()
    page.press("aside .items .link")
    assert page.columns()["id"][0] == str(clusters["seed_cell"][row])
    assert [np.float32(page.columns()["energy"][0])] == hits["energy"][hits["cell"] == members[0]]
    assert WHITE in page.colours("eta-phi", *eta_phi(cells, members[0]), reach=25)


def test_stepping_and_the_pt_cut(display, demo_file):
    page = display(demo_file)
    with h5py.File(demo_file) as file:
        pts = np.split(file["tracks/pt"][:], file["tracks/offsets"][1:-1].astype(int))
    pictures = [page.picture("rz")]
    page.page.fill("#pt-min", "1.5")
    for event, pt in enumerate(pts):
        page.settle()
        assert page.text("aside h2") == f"Event {event}"
        assert f"tracks{(pt >= 1.5).sum()} of {len(pt)}" in page.text("#layers")
        pictures.append(page.picture("rz"))
        if event < 4:
            page.press("#next")
    assert len(set(pictures)) == 6 and page.page.is_disabled("#next")
    page.page.locator("h1").click()
    for _ in range(6):
        page.page.keyboard.press("ArrowLeft")
    page.settle()
    assert page.picture("rz") == pictures[1]


def test_text_stays_text_and_ids_exact(display, tmp_path):
    page = display(write_hostile(tmp_path))
    assert page.text("#file-name") == f"{HOSTILE_NAME}.h5" and HOSTILE_NAME in page.page.title()
    assert page.text("aside pre") == HOSTILE and HOSTILE in page.text("summary")
    assert f"other{HOSTILE_NAME}" in page.text("aside")
    assert page.text("aside h2") == f"Event {2**64 - 2}" and f"id {2**64 - 2}" in page.text("aside")
    for label in page.page.locator("#layers label").all():
        label.locator("input").set_checked(label.get_attribute("title") == HOSTILE)
    page.click("rz", 5, 5)
    assert page.columns()["id"] == [str(BIG_ID), HOSTILE] and page.columns()[HOSTILE_NAME][0] == "7"
    assert page.text("aside .note") == f"{HOSTILE_NAME} · {HOSTILE}"
    assert page.page.locator("img, b").count() == 0
    page.press("#next")
    assert (
        page.text("#banner") == f"Event {2**64 - 1} was skipped because it was too large: {HOSTILE}"
    )
    assert page.page.locator("img, b").count() == 0 and page.page.evaluate("window.ran") is None


def test_jets_and_a_product_of_the_user(display, jets_file):
    page = display(jets_file)
    with h5py.File(jets_file) as file:
        jet = {name: file["jets"][name][0] for name in ("eta", "phi", "n_constituents")}
        tracks = file["jets/constituents"][: jet["n_constituents"]].tolist()
        weight = file["tags/weight"][tracks[0]]
    for label, view in (("jets", "xy"), ("jets", "rz"), ("jets", "eta-phi"), ("sums", "xy")):
        before = page.picture(view)
        page.press(f"#layers label:has-text('{label}') input")
        assert page.picture(view) != before, label
        page.press(f"#layers label:has-text('{label}') input")
    page.click("eta-phi", jet["eta"], jet["phi"])
    assert page.highlighted("jets") == [0] and page.highlighted("tracks") == tracks
    page.press("aside td.items .link")
    assert page.text("aside h2").startswith(f"Track {tracks[0]}") and page.highlighted("jets") == [
        0
    ]
    assert np.float32(page.columns()["weight"][0]) == weight
    assert page.page.locator("b").count() == 0


@pytest.mark.parametrize(
    "absent",
    [
        "hits",
        "tracks",
        "hits tracks pf_clusters",
        "conditions",
        "conditions hits",
        "hits tracks vertices pf_clusters",
    ],
)
def test_the_rest_is_shown(absent, display, demo_file, tmp_path):
    path = shutil.copy(demo_file, tmp_path / "part.h5")
    with h5py.File(path, "r+") as file:
        for label in absent.split():
            del file[label]
    page = display(path)
    rest = {"hits", "tracks", "vertices", "pf_clusters"} - set(absent.split())
    assert rest == set(page.ask("app.scene.tables.map(table => table.label)")) - {"calo_hits"}
    for label in rest:
        view = "eta-phi" if label == "pf_clusters" else "rz"
        before = page.picture(view)
        page.press(f"#layers label:has-text('{label}'):not(:has-text('calo_')) input")
        assert page.picture(view) != before, label
        page.ask(f"app.select({{ table: app.scene.all('{label}')[0], row: 0 }})")
        page.settle()
        assert page.text("aside .note").startswith(label)


def test_several_products_of_one_schema(display, run):
    path = run("demo", "--events", "1", "--keep", "hits,fit,tracks,vertices")
    page = display(path)
    assert page.ask("app.scene.shown('tracks').map(table => table.label)") == ["tracks"]
    page.press("#layers label:has-text('fit') input")
    page.press("h3:has-text('vertices') + table .link")
    assert page.highlighted("tracks") == first_event(path, "vertices")["tracks"][0].tolist()
    assert page.highlighted("fit") == []


def test_values_that_are_not_numbers_or_rows(display, demo_file, tmp_path):
    path = shutil.copy(demo_file, tmp_path / "odd.h5")
    with h5py.File(path, "r+") as file:
        for name in ("hits/x", "tracks/eta", "vertices/z", "pf_clusters/energy"):
            file[name][:2] = [np.nan, np.inf]
        file["tracks/pt"][2] = 0
        file["tracks/hits"][:20] = file["vertices/tracks"][0] = file["pf_clusters/cells"][0] = 2**31
    page = display(path)
    page.ask(
        "app.scene.tables.forEach(table => [2, 1, 0].forEach(row => app.select({ table, row })))"
    )
    page.settle()
    assert page.columns()["energy"] == ["NaN", "GeV"]


def test_no_events(display, tmp_path):
    new_file(tmp_path / "empty.h5", []).close()
    page = display(tmp_path / "empty.h5")
    page.click("xy", 0, 0)
    assert page.text("#banner") == "The file has no events." and page.page.is_disabled("#next")


@pytest.mark.parametrize(
    ("chain", "sample", "views"),
    [("pixel", "cms-raw-event", ["xy", "rz"]), ("hcal", "hcal", ["eta-phi"])],
)
def test_samples(chain, sample, views, display, run, samples):
    page = display(run(chain, "--input", samples / sample))
    assert page.ask("app.views.map(view => view.element.id)") == views
    if chain == "pixel":
        assert np.median(page.misses()) < 0.01


def test_a_telescope_with_strips(display, tmp_path):
    page = display(write_telescope(tmp_path / "telescope.h5"))
    assert page.misses().max() < 1e-3
    # The strip is 10 cm long, and runs along (0.6, 0.8) from the focus.
    near_its_end = (-0.6 + 0.6 * 4.8, 0.8 * 4.8)
    page.click("xy", *near_its_end)
    assert page.highlighted("hits") == [2] and page.highlighted("tracks") == [0]
    assert WHITE in page.colours("xy", *near_its_end)
    page.click("xy", -0.6 + 0.6 * 5.6, 0.8 * 5.6)
    assert page.highlighted("hits") == []
