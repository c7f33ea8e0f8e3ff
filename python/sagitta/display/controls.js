// The bar above the views: stepping through events, the products' switches and the pT cut.

import { COLOURS, ENERGY_RAMP, PT_RAMP, productColour } from "colours";
import { count, element } from "dom";

const SWATCHES = {
  hits: COLOURS.hit,
  tracks: PT_RAMP.of(1.5),
  vertices: COLOURS.vertex,
  calo_hits: ENERGY_RAMP.of(7),
  pf_clusters: COLOURS.cluster,
};
// The slider is logarithmic from 0.1 to 10 GeV, but for its first position, which is no cut.
const ptOfSlider = (position) =>
  position > 0 ? Number((0.1 * 10 ** (position / 50)).toPrecision(2)) : 0;
const sliderOfPt = (pt) => (pt > 0.1 ? 50 * Math.log10(pt / 0.1) : 0);

const obeysCut = (product) => product.schema === "tracks" || product.shape?.hasPt;
const byId = (id) => document.getElementById(id);

export class Controls {
  #counts = new Map();

  /** Changes `settings` and then calls `onSettings`; calls `onEvent` with a place in the page. */
  constructor(file, settings, { onEvent, onSettings }) {
    this.#wireEvents(file.events, onEvent);
    this.#wireLayers(file.products, settings, onSettings);
    this.#wireCut(settings, onSettings);
    byId("cut").hidden = !file.products.some(obeysCut);
    byId("events-note").textContent = file.eventsNote;
  }

  #wireEvents(events, onEvent) {
    const list = byId("event");
    for (const { id, status } of events)
      list.append(element("option", {}, `Event ${id}${status ? " (skipped)" : ""}`));
    const enable = () => {
      byId("previous").disabled = list.selectedIndex <= 0;
      byId("next").disabled = list.selectedIndex >= events.length - 1;
    };
    const step = (by) => {
      if (!events[list.selectedIndex + by]) return;
      list.selectedIndex += by;
      enable();
      onEvent(list.selectedIndex);
    };
    list.disabled = events.length === 0;
    list.addEventListener("change", () => step(0));
    byId("previous").addEventListener("click", () => step(-1));
    byId("next").addEventListener("click", () => step(1));
    document.addEventListener("keydown", (key) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
      if (by && !key.altKey && !key.target.matches("select, #cut input")) step(by);
    });
    enable();
  }

  #wireLayers(products, { hidden }, onSettings) {
    for (const { label, schema, description, shape } of products) {
      const box = element("input", { type: "checkbox", checked: !hidden.has(label) });
      box.style.setProperty("--colour", shape ? productColour(shape.number) : SWATCHES[schema]);
      box.addEventListener("change", () => {
        if (box.checked) hidden.delete(label);
        else hidden.add(label);
        onSettings();
      });
      this.#counts.set(label, element("span", { className: "count" }));
      byId("layers").append(
        element("label", { title: description }, box, label, this.#counts.get(label)),
      );
    }
  }

  #wireCut(settings, onSettings) {
    const [number, slider] = [byId("pt-min"), byId("pt-slider")];
    const cutAt = (pt) => {
      settings.ptMin = pt;
      onSettings();
    };
    slider.addEventListener("input", () => {
      number.value = ptOfSlider(slider.valueAsNumber);
      cutAt(number.valueAsNumber);
    });
    number.addEventListener("input", () => {
      slider.value = sliderOfPt(number.valueAsNumber);
      cutAt(number.valueAsNumber || 0);
    });
  }

  showCounts(scene) {
    for (const table of scene.tables) {
      const passing = obeysCut(table) ? scene.passing(table).length : table.rows;
      const part = passing < table.rows ? `${count(passing)} of ` : "";
      this.#counts.get(table.label).textContent = part + count(table.rows);
    }
  }
}
