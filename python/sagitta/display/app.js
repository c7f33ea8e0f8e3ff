// Starts the page, and passes the event and the selection between its parts.

import { CalorimeterProjection } from "calorimeter";
import { Controls } from "controls";
import { Details } from "details";
import { Detector } from "detector";
import { RZ, XY } from "planes";
import { Scene } from "scene";
import { principal, unpack } from "tables";
import { TrackerProjection } from "tracker";
import { View } from "view";

const SKIPPED_BECAUSE = { 1: "it failed", 2: "it was too large" };

function announce(text) {
  const banner = document.getElementById("banner");
  banner.textContent = text;
  banner.hidden = !text;
}

function projectionsFor(products, detector) {
  const has = (...schemas) => products.some((product) => schemas.includes(product.schema));
  const hasCalorimeter =
    has("calo_hits", "pf_clusters") || (!products.length && detector.grids.size > 0);
  const shapes = products.map((product) => product.shape ?? {});
  const hasEtaPhi = hasCalorimeter || shapes.some((shape) => shape.hasDirection);
  const hasTracker =
    has("hits", "tracks", "vertices") ||
    shapes.some((shape) => shape.hasPosition) ||
    !hasCalorimeter;
  return [
    ...(hasTracker ? [XY, RZ].map((plane) => new TrackerProjection(plane, detector)) : []),
    ...(hasEtaPhi ? [new CalorimeterProjection(detector)] : []),
  ];
}

/** `blocks` has the number of each condition's block. */
async function detectorOf(file, blocks) {
  const tables = file.conditions.map((condition, place) =>
    unpack([condition], file.conditionBlocks[blocks[place]]),
  );
  return new Detector((await Promise.all(tables)).flat());
}

class App {
  #wanted = null;
  #conditions;

  constructor(file, detector) {
    this.file = file;
    this.detector = detector;
    this.#conditions = file.firstConditions;
    const spares = file.products.filter(
      (product) => product !== principal(file.products, product.schema),
    );
    this.settings = { ptMin: 0, hidden: new Set(spares.map((product) => product.label)) };
    const select = (object) => this.select(object);
    const parent = document.getElementById("views");
    this.views = projectionsFor(file.products, detector).map(
      (projection) => new View(parent, projection, select),
    );
    this.details = new Details(document.getElementById("details"), file, select);
    this.controls = new Controls(file, this.settings, {
      onEvent: (place) => this.load(place).catch(fail),
      onSettings: () => this.scene && this.#show(),
    });
    document.addEventListener(
      "keydown",
      ({ key }) => key === "Escape" && this.scene && select(null),
    );
  }

  async load(place) {
    const event = this.file.events[place];
    this.#wanted = event;
    document.body.setAttribute("aria-busy", true);
    const tables = event ? await unpack(this.file.products, event.block) : [];
    const conditions = event?.conditions ?? this.#conditions;
    const isSameInterval = String(conditions) === String(this.#conditions);
    const detector = isSameInterval ? this.detector : await detectorOf(this.file, conditions);
    if (this.#wanted !== event) return; // The user has stepped on meanwhile.
    if (!isSameInterval) this.#useDetector(detector, conditions);
    this.event = event;
    this.scene = new Scene(tables, this.detector, this.settings);
    if (event?.status) {
      const because = SKIPPED_BECAUSE[event.status] ?? `of status ${event.status}`;
      announce(`Event ${event.id} was skipped because ${because}: ${event.skipReason}`);
    } else {
      announce(event ? "" : this.file.eventsNote);
    }
    this.#show();
    document.body.setAttribute("aria-busy", false);
  }

  #useDetector(detector, conditions) {
    this.detector = detector;
    this.#conditions = conditions;
    const projections = projectionsFor(this.file.products, detector);
    for (const view of this.views) {
      view.projection = projections.find(({ id }) => id === view.projection.id) ?? view.projection;
    }
  }

  #show() {
    this.controls.showCounts(this.scene);
    for (const view of this.views) view.show(this.scene);
    this.select(this.scene.selected);
  }

  select(object) {
    this.scene.select(object);
    this.details.show(this.scene, this.event);
    for (const view of this.views) view.refresh();
  }
}

function fail(error) {
  announce(`The page cannot show this event: ${error.message}`);
  throw error;
}

async function start() {
  const source = document.getElementById("data");
  const file = JSON.parse(source.textContent);
  source.remove();
  const app = new App(file, await detectorOf(file, file.firstConditions));
  await app.load(0);
  return app;
}

export const app = await start().catch(fail);
