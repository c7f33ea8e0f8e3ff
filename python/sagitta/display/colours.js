// The colours of the canvases.

export const COLOURS = {
  panel: "#0b1019",
  frame: "#2a3549",
  grid: "#111927",
  label: "#8d9bb1",
  module: "#6f86ad",
  hit: "#8497b5",
  hitOnTrack: "#f2f7ff",
  vertex: "#ff6f9c",
  cell: "#222f4d",
  cluster: "#7fe3ff",
  selected: "#ffffff",
  related: "#ffd75e",
};

const PRODUCT_COLOURS = ["#e06bff", "#ff5252", "#a4ff4f", "#b9a7ff", "#ffc2a8", "#f5f5f5"];

/** For the products that have no colour of their own, which are numbered from 0. */
export const productColour = (number) => PRODUCT_COLOURS[number % PRODUCT_COLOURS.length];

const SHADES = 48;

/** Colours for values from `low` to `high`, evenly spaced in the logarithm. */
class Ramp {
  constructor(low, high, stops) {
    this.low = low;
    this.high = high;
    this.shades = Array.from({ length: SHADES }, (_, shade) => {
      const place = (shade / (SHADES - 1)) * (stops.length - 1);
      const stop = Math.min(Math.floor(place), stops.length - 2);
      const mix = (from, channel) =>
        Math.round(from + (place - stop) * (stops[stop + 1][channel] - from));
      return `rgb(${stops[stop].map(mix).join(" ")})`;
    });
  }

  of(value) {
    const share = Math.log(value / this.low) / Math.log(this.high / this.low);
    return this.shades[Math.round(Math.min(Math.max(share || 0, 0), 1) * (SHADES - 1))];
  }
}

export const PT_RAMP = new Ramp(0.3, 10, [
  [58, 92, 222],
  [44, 168, 228],
  [86, 224, 176],
  [246, 226, 92],
  [255, 138, 61],
]);

export const ENERGY_RAMP = new Ramp(0.1, 20, [
  [26, 26, 66],
  [92, 36, 128],
  [184, 55, 121],
  [250, 132, 84],
  [252, 246, 184],
]);
