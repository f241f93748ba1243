// node check.mjs PACKAGE FOLDER...: scores each folder of real_tables.py with the built package,
// and compares the bits with the command's. Then it misuses the module.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const LEVEL = 0.8;
const [built, ...folders] = process.argv.slice(2);
const { BoskageError, Dense, Model, Sparse } = await import(pathToFileURL(`${built}/boskage.js`));

const read = (Type, path) => new Type(Uint8Array.from(readFileSync(path)).buffer);
const refused = (call, words) =>
  assert.throws(call, (error) => error instanceof BoskageError && error.message.includes(words));

function sparse(values, columns) {
  const [starts, indices, stored] = [[0], [], []];
  values.forEach((value, at) => {
    if (value !== 0) indices.push(at % columns), stored.push(value);
    starts[Math.floor(at / columns) + 1] = stored.length;
  });
  return new Sparse(starts, indices, stored, columns);
}

/** The rows as a program would hold them, with `Date` for a moment and `undefined` for a gap. */
function typed(model, rows) {
  const dates = model.inputs.filter(({ kind }) => kind === "date").map(({ name }) => name);
  const cell = (name, value) => (value && dates.includes(name) ? new Date(value) : value ?? undefined);
  const entries = (row) => Object.entries(row).map(([name, value]) => [name, cell(name, value)]);
  return rows.map((row) => Object.fromEntries(entries(row)));
}

function checkBits(folder, model, rows) {
  const shap = ({ base, values }) => [...model.inputs.map(({ name }) => values[name]), base];
  const quantities = {
    predictions: () => model.predict(rows),
    margins: () => model.margins(rows),
    classes: () => model.classify(rows).map((name) => model.classes.indexOf(name)),
    intervals: () => model.interval(rows, LEVEL),
    shap: () => model.explain(rows).flat().map(shap),
  };
  for (const [name, compute] of Object.entries(quantities)) {
    const path = `${folder}/${name}.f32`;
    if (name !== "predictions" && !existsSync(path)) continue;
    assert.deepEqual(Float32Array.from(compute().flat()), read(Float32Array, path), path);
  }
}

async function checkMisuse(model, bytes, row) {
  const number = model.inputs.find(({ kind }) => kind === "number")?.name;
  if (row && number) {
    refused(() => model.predict({ ...row, [number]: "many" }), `column "${number}"`);
    refused(() => model.predict({ ...row, [number]: Infinity }), `column "${number}"`);
    const [big, small] = [3n, 3].map((value) => model.predict({ ...row, [number]: value }));
    assert.deepEqual(big, small);
    refused(() => model.predict([row, {}]), "row 1");
  }
  refused(() => model.predict(7), "an object");
  refused(() => model.predict(new Dense(Array(model.columns + 1), model.columns + 1)), "expects");
  refused(() => model.predict({ at: new Date("x") }), "invalid date");
  assert.deepEqual([...new Dense(["", null], 2).values], [NaN, NaN]);
  refused(() => new Dense([1, 2, 3], 2), "rows of 2");
  refused(() => new Sparse([0, 1], [-1], [1], model.columns), "indices");
  refused(() => model.interval(row ?? new Dense([], model.columns), 90), "interval");
  assert.deepEqual(model.predict([]), []);
  await assert.rejects(Model.load(bytes.subarray(0, bytes.length >> 1)), /damaged/);
  await assert.rejects(Model.load(Buffer.from("{}")), /converted to .bsk/);
}

assert.ok(folders.length > 0);
for (const folder of folders) {
  const model = await Model.load(`${folder}/model.bsk`);
  let row;
  if (existsSync(`${folder}/rows.f64`)) {
    const values = read(Float64Array, `${folder}/rows.f64`);
    checkBits(folder, model, new Dense(values, model.columns));
    checkBits(folder, model, sparse(values, model.columns));
  } else {
    const rows = JSON.parse(readFileSync(`${folder}/rows.json`, "utf8"));
    checkBits(folder, model, rows);
    checkBits(folder, model, typed(model, rows));
    [row] = rows;
    assert.deepEqual(model.predict(row), model.predict(rows)[0]);
    for (const { kind, levels } of model.inputs) assert.ok(kind !== "category" || levels.length);
  }
  await checkMisuse(model, readFileSync(`${folder}/model.bsk`), row);
  console.log(`Node  ${folder}: the same bits`);
}
