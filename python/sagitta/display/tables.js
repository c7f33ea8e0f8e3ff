// Unpacks the products that _content.py packed, with every column in its own type.

const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** One product in one event. `data` has its columns by name. */
class Table {
  constructor(product, rows, data) {
    Object.assign(this, product);
    this.rows = rows;
    this.data = data;
    this.starts = new Uint32Array(rows + 1);
    const counts = data[product.columns.find((column) => column.countedBy)?.countedBy];
    for (let row = 0; counts && row < rows; row++) {
      this.starts[row + 1] = this.starts[row] + Number(counts[row]);
    }
  }

  has(row) {
    return row >= 0 && row < this.rows;
  }

  /** The row's part of a list column. */
  items(name, row) {
    return this.data[name].subarray(this.starts[row], this.starts[row + 1]);
  }

  /** The label of the product whose rows the column counts. */
  refersTo(name) {
    return this.columns.find((column) => column.name === name)?.refersTo;
  }

  allRows() {
    return Array.from({ length: this.rows }, (_, row) => row);
  }
}

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function fillFromPlanes(array, planes) {
  const bytes = new Uint8Array(array.buffer);
  const width = array.BYTES_PER_ELEMENT;
  for (let plane = 0, from = 0; plane < width; plane++) {
    for (let to = plane; to < bytes.length; to += width) bytes[to] = planes[from++];
  }
}

export async function unpack(products, block) {
  let planes = await inflate(block.text);
  return products.map((product, place) => {
    const [rows, items] = block.sizes[place];
    const data = Object.create(null);
    for (const column of product.columns) {
      const array = new ARRAYS[column.type](column.countedBy ? items : rows);
      fillFromPlanes(array, planes);
      planes = planes.subarray(array.byteLength);
      data[column.name] = array;
    }
    return new Table(product, rows, data);
  });
}

/** Of several products with one schema, the one that is named after it, or else the last. */
export function principal(tables, schema) {
  const found = tables.filter((table) => table.schema === schema);
  return found.find((table) => table.label === schema) ?? found.at(-1);
}
