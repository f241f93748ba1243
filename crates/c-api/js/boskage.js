// Boskage's C interface (boskage.h), compiled to WebAssembly, as an ES module for Node and browsers.
// boskage.d.ts has the types and the documentation.

// These follow boskage.h, where a pointer and a size_t have four bytes.
const [PREDICTIONS, MARGINS, CLASS, INTERVAL, SHAP] = [0, 1, 2, 3, 4];
const KINDS = ["number", "category", "code", "date", "text"];
const INPUT_WORDS = 5;
const REQUEST = { bytes: 24, quantity: 0, level: 8, offsets: 16 };
const MAX_BLOCK = 2 ** 31 - 1;

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

export class BoskageError extends Error {
  name = "BoskageError";
}

function check(holds, message) {
  if (!holds) throw new BoskageError(message);
}

/** WebAssembly would wrap any other number in silence. */
function positions(name, values) {
  const isPosition = (value) => value === value >>> 0;
  check(Array.prototype.every.call(values, isPosition), `${name} must be whole numbers from 0`);
  return Uint32Array.from(values);
}

/** A typed array would take null and empty text for 0. */
function numbers(Type, values) {
  const number = (value) => (value === "" ? NaN : (value ?? NaN));
  return values instanceof Type ? values : Type.from(values, number);
}

class Matrix {
  constructor(count, columns, offsets) {
    check(!offsets || offsets.length === count, `${count} rows need as many offsets`);
    this.count = count;
    this.columns = columns;
    this.offsets = offsets && numbers(Float64Array, offsets);
  }
}

export class Dense extends Matrix {
  constructor(values, columns, offsets) {
    const count = values.length / positions("columns", [columns])[0];
    check(Number.isInteger(count), `${values.length} values do not make rows of ${columns}`);
    super(count, columns, offsets);
    this.values = numbers(Float64Array, values);
  }
}

export class Sparse extends Matrix {
  constructor(starts, indices, values, columns, offsets) {
    check(starts.length > 0, "starts needs one more value than there are rows");
    check(indices.length === values.length, "there must be as many indices as values");
    super(starts.length - 1, positions("columns", [columns])[0], offsets);
    this.starts = positions("starts", starts);
    this.indices = positions("indices", indices);
    this.values = numbers(Float32Array, values);
  }
}

/** JSON has no big integers, would drop `undefined`, and would make an infinity a missing value. */
function jsonCell(name, value) {
  check(!(this[name] instanceof Date && value === null), `"${name}" holds an invalid date`);
  const isInfinite = value === Infinity || value === -Infinity;
  return typeof value === "bigint" || isInfinite ? String(value) : (value ?? null);
}

async function read(source) {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (!(source instanceof Response)) {
    const isAddress = typeof source === "string" || source instanceof URL;
    check(isAddress, "expected bytes, a response, a URL or a path");
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/i.test(source)) {
      // Held in a variable, so that bundlers for browsers do not look for it.
      const files = "node:fs/promises";
      const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ files);
      return readFile(/^file:/i.test(source) ? new URL(source) : source);
    }
    source = await fetch(source);
  }
  check(source.ok, `cannot fetch ${source.url}: status ${source.status}`);
  return new Uint8Array(await source.arrayBuffer());
}

async function compile(wasm) {
  return wasm instanceof WebAssembly.Module ? wasm : WebAssembly.compile(await read(wasm));
}

let compiled;

function compileBundled() {
  compiled ??= compile(new URL("./boskage.wasm", import.meta.url)).catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

/** One instance of the library, and the moving of values in and out of its memory. */
class Library {
  #blocks = [];
  #hasStopped = false;

  constructor(instance) {
    this.c = instance.exports;
  }

  /** Runs `work`, and frees the arguments that it put in memory. */
  call(work) {
    check(!this.#hasStopped, "the model ran out of memory or met a bug earlier; load it again");
    // A getter of a row may itself score, so only this call's blocks are freed.
    const held = this.#blocks.length;
    try {
      return work();
    } catch (error) {
      // WebAssembly cannot unwind, so the library's state is unknown after a trap.
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
      this.#hasStopped = true;
      throw new BoskageError("the model ran out of memory or met a bug", { cause: error });
    } finally {
      const blocks = this.#blocks.splice(held);
      if (!this.#hasStopped) for (const block of blocks) this.c.boskage_deallocate(...block);
    }
  }

  succeed(holds) {
    if (!holds) throw new BoskageError(this.text(this.c.boskage_last_error()));
  }

  reserve(bytes) {
    const start = bytes <= MAX_BLOCK ? this.c.boskage_allocate(bytes) >>> 0 : 0;
    check(start, `${bytes} bytes do not fit in memory; give fewer rows at a time`);
    this.#blocks.push([start, bytes]);
    return start;
  }

  put(array) {
    const start = this.reserve(array.byteLength);
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    this.view(Uint8Array, start, bytes.length).set(bytes);
    return start;
  }

  /** It lasts until the next call, in which the memory may grow. */
  view(Type, start, length) {
    return new Type(this.c.memory.buffer, start >>> 0, length);
  }

  text(start) {
    const rest = this.view(Uint8Array, start);
    return decoder.decode(rest.subarray(0, rest.indexOf(0)));
  }

  texts(count, startOf) {
    return Object.freeze(Array.from({ length: count }, (_, at) => this.text(startOf(at))));
  }
}

export class Model {
  #library;
  #handle;

  static async load(source, { wasm } = {}) {
    const [module, bytes] = await Promise.all([
      wasm ? compile(wasm) : compileBundled(),
      read(source),
    ]);
    // With an instance of its own, a model is collected like any other object.
    return new Model(new Library(await WebAssembly.instantiate(module)), bytes);
  }

  constructor(library, bytes) {
    check(library instanceof Library, "use Model.load");
    const { c } = library;
    const handle = library.call(() => c.boskage_model_from_bytes(library.put(bytes), bytes.length));
    library.succeed(handle);
    this.#library = library;
    this.#handle = handle;

    const offset = c.boskage_model_offset(handle);
    const outputName = (at) => c.boskage_model_output_name(handle, at);
    const className = (at) => c.boskage_model_class_name(handle, at);
    const inputs = { length: c.boskage_model_inputs(handle) };
    this.inputs = Object.freeze(Array.from(inputs, (_, at) => this.#input(at)));
    this.columns = c.boskage_model_columns(handle) >>> 0;
    this.offset = offset ? library.text(offset) : null;
    this.outputs = library.texts(c.boskage_model_outputs(handle), outputName);
    this.classes = library.texts(c.boskage_model_classes(handle), className);
  }

  #input(at) {
    const [library, handle] = [this.#library, this.#handle];
    const [name, column, count, kind, origin] = library.call(() => {
      const out = library.reserve(4 * INPUT_WORDS);
      library.succeed(library.c.boskage_model_input(handle, at, out) === 0);
      return [...library.view(Int32Array, out, INPUT_WORDS)];
    });
    const levelName = (level) => library.c.boskage_model_level(handle, at, level);
    let levels;
    return Object.freeze({
      name: library.text(name),
      kind: KINDS[kind],
      column: column >>> 0,
      origin,
      get levels() {
        return (levels ??= library.call(() => library.texts(count, levelName)));
      },
    });
  }

  predict(rows) {
    return this.#score(rows, PREDICTIONS, (values) => values);
  }

  margins(rows) {
    return this.#score(rows, MARGINS, (values) => values);
  }

  classify(rows) {
    return this.#score(rows, CLASS, ([index]) => this.classes[index]);
  }

  interval(rows, level) {
    return this.#score(rows, INTERVAL, (ends) => ends, level);
  }

  explain(rows) {
    const width = this.inputs.length + 1;
    const explanation = (output, values) => ({
      output,
      base: values[width - 1],
      values: Object.fromEntries(this.inputs.map(({ name }, at) => [name, values[at]])),
    });
    return this.#score(rows, SHAP, (all) =>
      this.outputs.map((name, at) => explanation(name, all.slice(at * width, (at + 1) * width))),
    );
  }

  /** Computes a quantity, and gives what `present` makes of each row's values. */
  #score(rows, quantity, present, level) {
    const [library, handle] = [this.#library, this.#handle];
    const isSingle = !Array.isArray(rows) && !(rows instanceof Matrix);
    const count = isSingle ? 1 : (rows.count ?? rows.length);
    const results = library.call(() => {
      const width = library.c.boskage_score_width(handle, quantity);
      library.succeed(width);
      const request = new DataView(new ArrayBuffer(REQUEST.bytes));
      const offsets = rows instanceof Matrix && rows.offsets ? library.put(rows.offsets) : 0;
      request.setUint32(REQUEST.quantity, quantity, true);
      request.setFloat64(REQUEST.level, level, true);
      request.setUint32(REQUEST.offsets, offsets, true);

      const [score, ...given] = this.#route(rows);
      const out = library.reserve(8 * count * width);
      library.succeed(score(handle, library.put(request), ...given, out, count * width) === 0);
      const values = library.view(Float64Array, out, count * width);
      const row = (_, at) => present(Array.from(values.subarray(at * width, (at + 1) * width)));
      return Array.from({ length: count }, row);
    });
    return isSingle ? results[0] : results;
  }

  /** The call that takes such rows, and its arguments for them. */
  #route(rows) {
    const library = this.#library;
    if (rows instanceof Dense) {
      return [library.c.boskage_score_dense, library.put(rows.values), rows.count, rows.columns];
    }
    if (rows instanceof Sparse) {
      const arrays = [rows.starts, rows.indices, rows.values].map((array) => library.put(array));
      const matrix = Uint32Array.of(rows.count, rows.columns, rows.values.length, ...arrays);
      return [library.c.boskage_score_sparse, library.put(matrix)];
    }
    const json = encoder.encode(`${JSON.stringify(rows, jsonCell)}\0`);
    return [library.c.boskage_score_json, library.put(json)];
  }
}
