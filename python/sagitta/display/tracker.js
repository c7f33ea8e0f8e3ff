// Paints and picks modules, hits, tracks and vertices in one of the planes.

import { isWithin } from "camera";
import { COLOURS, PT_RAMP } from "colours";
import { diamond, ring } from "markers";
import { hasMarks, ObjectLayer, trackerMarks } from "objects";
import { distanceToPieces, flattener, strokePieces } from "polyline";
import { hitPoint } from "scene";

const PICK_RADIUS = 6; // pixels
// Pixels by which a marker counts as nearer than it is, so that it wins over the tracks through it.
const HIT_HEAD_START = 2;
const VERTEX_HEAD_START = 6;
const TRACKS_PER_STEP = 128;
const MARKS_PER_STEP = 2048;
const SAME_OUTLINE = 0.05; // cm

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const areaOf = ({ left, right, top, bottom }) => (right - left) * (bottom - top);
const vertexRadius = (vertices, row) =>
  row === 0 ? 6.5 : clamp(2 + Math.sqrt(vertices.items("tracks", row).length) / 2.5, 3, 5);

export class TrackerProjection {
  constructor(plane, detector) {
    Object.assign(this, { plane, id: plane.id, title: plane.title, axes: plane.axes });
    this.objects = new ObjectLayer((...place) => trackerMarks(plane, ...place));
    // Most modules hide behind others of their ladder or ring.
    const distinct = new Map();
    detector.modules.forEach((corners, row) => {
      const points = plane.outline(corners, detector.geometry.data.in_barrel[row]);
      let key = "";
      for (const point of points.slice(0, 2)) {
        key += `${Math.round(plane.u(point) / SAME_OUTLINE)} ${Math.round(plane.v(point) / SAME_OUTLINE)} `;
      }
      distinct.set(key, points);
    });
    this.outlines = [...distinct.values()];
  }

  home(scene) {
    return this.plane.home(scene.border);
  }

  legend(scene) {
    return this.plane.id === "xy" && scene.all("tracks").length
      ? { name: "pT", ramp: PT_RAMP }
      : null;
  }

  draws(table) {
    return ["geometry", "hits", "tracks", "vertices"].includes(table.schema) || hasMarks(table);
  }

  #pixel(camera, point) {
    return [camera.x(this.plane.u(point)), camera.y(this.plane.v(point))];
  }

  #strokeOutline(context, camera, points) {
    context.beginPath();
    for (const point of points) context.lineTo(...this.#pixel(camera, point));
    context.stroke();
  }

  /** The pixels of a strip's ends, as x, y, x, y. */
  #stripPixels(camera, ends) {
    return ends.flatMap((end) => this.#pixel(camera, end));
  }

  /** Calls `visit(row, x, y)` for each hit within the rectangle that is not a strip. */
  #visitHits(scene, hits, camera, area, visit) {
    const strips = scene.strips(hits);
    const point = { x: 0, y: 0, z: 0 };
    const { x: xs, y: ys, z: zs } = hits.data;
    for (let row = 0; row < hits.rows; row++) {
      if (strips[row]) continue;
      point.x = xs[row];
      point.y = ys[row];
      point.z = zs[row];
      const x = camera.x(this.plane.u(point)),
        y = camera.y(this.plane.v(point));
      if (isWithin(area, x, y, 0)) visit(row, x, y);
    }
  }

  *paint(context, scene, camera) {
    yield* this.#paintModules(context, camera);
    const tracks = scene.shown("tracks").map((table) => [table, scene.passing(table)]);
    const hits = scene.shown("hits").map((table) => this.#sortHits(scene, camera, table, tracks));
    yield;
    const crowding =
      hits.reduce((sum, [loose, used]) => sum + loose.length + used.length, 0) /
      areaOf(camera.frame);
    for (const [loose, , strips] of hits) {
      yield* this.#paintStrips(context, strips, COLOURS.hit, camera);
      yield* this.#paintHits(context, loose, COLOURS.hit, crowding);
    }
    yield* this.#paintTracks(context, scene, camera, tracks);
    for (const [, used, , strips] of hits) {
      yield* this.#paintStrips(context, strips, COLOURS.hitOnTrack, camera);
      yield* this.#paintHits(context, used, COLOURS.hitOnTrack, crowding);
    }
    yield* this.objects.paint(context, scene, camera);
    for (const vertices of scene.shown("vertices")) {
      // In x-y they all coincide.
      const rows = vertices.allRows().slice(0, this.plane.separatesVertices ? undefined : 1);
      for (const row of rows.reverse())
        this.#drawVertex(context, camera, vertices, row, COLOURS.vertex, 0);
    }
  }

  *#paintModules(context, camera) {
    context.strokeStyle = COLOURS.module;
    context.lineWidth = 1 / window.devicePixelRatio;
    for (const [i, points] of this.outlines.entries()) {
      context.globalAlpha = points.length === 2 ? 0.55 : 0.09;
      this.#strokeOutline(context, camera, points);
      if (i % 512 === 511) yield;
    }
  }

  /**
   * The pixels of the visible hits, as x, y, x, y: of those on no track that is shown, and of the
   * rest. The strips follow likewise.
   */
  #sortHits(scene, camera, hits, tracks) {
    const isUsed = new Uint8Array(hits.rows);
    for (const [table, rows] of tracks.filter(([table]) => scene.target(table, "hits") === hits)) {
      const { starts, data } = table;
      for (const row of rows) {
        for (let item = starts[row]; item < starts[row + 1]; item++) isUsed[data.hits[item]] = 1;
      }
    }
    const pixels = [[], [], [], []];
    this.#visitHits(scene, hits, camera, camera.frame, (row, x, y) =>
      pixels[isUsed[row]].push(x, y),
    );
    scene.strips(hits).forEach((ends, row) => {
      const [x0, y0, x1, y1] = this.#stripPixels(camera, ends);
      if (isWithin(camera.frame, x0, y0, Math.hypot(x1 - x0, y1 - y0)))
        pixels[2 + isUsed[row]].push(x0, y0, x1, y1);
    });
    return pixels;
  }

  /** A strip that is seen end on still leaves a dot. */
  *#paintStrips(context, pixels, colour, camera) {
    const crowding = pixels.length / areaOf(camera.frame);
    for (let i = 0; i < pixels.length; i += 4 * TRACKS_PER_STEP) {
      context.save();
      context.strokeStyle = colour;
      context.lineWidth = crowding > 0.01 ? 1 / window.devicePixelRatio : 1.5;
      context.lineCap = "square";
      context.globalAlpha = clamp(0.04 / Math.sqrt(crowding), 0.08, 0.95);
      context.beginPath();
      for (let k = i; k < Math.min(i + 4 * TRACKS_PER_STEP, pixels.length); k += 4) {
        context.moveTo(pixels[k], pixels[k + 1]);
        context.lineTo(pixels[k + 2] + 0.01, pixels[k + 3]);
      }
      context.stroke();
      context.restore();
      yield;
    }
  }

  /** The more crowded the view, the smaller and fainter a hit, so that density stays readable. */
  *#paintHits(context, pixels, colour, crowding) {
    const size = clamp(0.75 / crowding ** 0.25, 1, 4);
    context.fillStyle = colour;
    context.globalAlpha = clamp(0.13 / crowding ** 0.75, 0.1, 0.95);
    for (let i = 0; i < pixels.length; i += 2) {
      context.fillRect(pixels[i] - size / 2, pixels[i + 1] - size / 2, size, size);
      if (i % (2 * MARKS_PER_STEP) === 0) yield;
    }
  }

  *#paintTracks(context, scene, camera, tracks) {
    const flatten = flattener(this.plane, camera, camera.frame);
    const visible = [];
    for (const [table, rows] of tracks) {
      for (const [i, row] of rows.entries()) {
        const pieces = flatten(scene.path(table, row));
        if (pieces.length) visible.push([pieces, table.data.pt[row]]);
        if (i % TRACKS_PER_STEP === 0) yield;
      }
    }
    const opacity = clamp(
      Math.sqrt(areaOf(camera.frame)) / (45 * visible.length ** 0.5),
      0.08,
      0.95,
    );
    // A line of one device pixel is several times faster to draw than a wider one.
    context.lineWidth = visible.length > 300 ? 1 / window.devicePixelRatio : 1.3;
    const boost = context.lineWidth < 1 ? 1.5 : 1;
    for (const [i, [pieces, pt]] of visible.entries()) {
      context.strokeStyle = PT_RAMP.of(pt);
      context.globalAlpha = Math.min(opacity * boost * clamp(pt, 0.9, 6), 1);
      strokePieces(context, pieces);
      if (i % TRACKS_PER_STEP === 0) yield;
    }
  }

  #drawVertex(context, camera, vertices, row, colour, growth) {
    const { z, z_error: error } = vertices.data;
    const [x, y] = this.#pixel(camera, { x: 0, y: 0, z: z[row] });
    context.fillStyle = colour;
    if (this.plane.separatesVertices) {
      context.fillRect(x - error[row] * camera.scaleU, y - 1, 2 * error[row] * camera.scaleU, 2);
    }
    context.strokeStyle = COLOURS.panel;
    context.lineWidth = 1;
    diamond(context, x, y, vertexRadius(vertices, row) + growth);
  }

  highlight(context, scene, camera) {
    const flatten = flattener(this.plane, camera, camera.frame);
    const objects = (schema) => scene.highlighted.filter(({ table }) => table.schema === schema);
    const colourOf = (object) => (object === scene.selected ? COLOURS.selected : COLOURS.related);
    context.lineWidth = 2;
    context.strokeStyle = COLOURS.selected;
    for (const { table, row } of objects("geometry")) {
      const corners = scene.detector.corners(table, row);
      this.#strokeOutline(context, camera, this.plane.outline(corners, table.data.in_barrel[row]));
    }
    for (const track of objects("tracks")) {
      const isSelected = track === scene.selected;
      context.strokeStyle = isSelected
        ? COLOURS.selected
        : PT_RAMP.of(track.table.data.pt[track.row]);
      context.lineWidth = isSelected ? 2 : 1.5;
      strokePieces(context, flatten(scene.path(track.table, track.row)));
    }
    context.lineWidth = 1.5;
    for (const hit of objects("hits")) {
      const [x, y] = this.#pixel(camera, hitPoint(hit.table, hit.row));
      context.strokeStyle = context.fillStyle = colourOf(hit);
      ring(context, x, y, 5);
      const ends = scene.strips(hit.table)[hit.row];
      if (ends) strokePieces(context, this.#stripPixels(camera, ends));
      else context.fillRect(x - 1.5, y - 1.5, 3, 3);
    }
    for (const vertex of objects("vertices")) {
      this.#drawVertex(context, camera, vertex.table, vertex.row, colourOf(vertex), 2);
    }
    this.objects.highlight(context, scene, camera);
  }

  /** The objects near a pixel, each with its `distance`. */
  pick(scene, camera, x, y) {
    const area = {
      left: x - PICK_RADIUS,
      right: x + PICK_RADIUS,
      top: y - PICK_RADIUS,
      bottom: y + PICK_RADIUS,
    };
    const flatten = flattener(this.plane, camera, area);
    const near = this.objects.pick(scene, camera, x, y);
    const offer = (table, row, distance, headStart) => {
      if (distance <= PICK_RADIUS) near.push({ table, row, distance: distance - headStart });
    };
    for (const table of scene.shown("hits")) {
      this.#visitHits(scene, table, camera, area, (row, atX, atY) => {
        offer(table, row, 2 * Math.hypot(atX - x, atY - y), HIT_HEAD_START);
      });
      scene.strips(table).forEach((ends, row) => {
        offer(table, row, 2 * distanceToPieces(this.#stripPixels(camera, ends), x, y), 0);
      });
    }
    for (const table of scene.shown("tracks")) {
      for (const row of scene.passing(table)) {
        offer(table, row, distanceToPieces(flatten(scene.path(table, row)), x, y), 0);
      }
    }
    for (const table of scene.shown("vertices")) {
      for (const row of table.allRows()) {
        const [atX, atY] = this.#pixel(camera, { x: 0, y: 0, z: table.data.z[row] });
        offer(table, row, Math.hypot(atX - x, atY - y), VERTEX_HEAD_START);
      }
    }
    return near;
  }
}
