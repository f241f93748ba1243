/** One value. `null`, `undefined` and `NaN` are missing, and text is read as in a file. */
export type Cell = number | bigint | string | boolean | Date | null | undefined;

/** Values by column name. Every input and any offset must be named; other names are ignored. */
export type Row = { readonly [column: string]: Cell };

/** Many rows, by name or by position. */
export type Rows = readonly Row[] | Dense | Sparse;

/** Bytes, or where to get them: a response, a URL, or in Node a path. */
export type Source = ArrayBuffer | ArrayBufferView | Response | URL | string;

/** One column that a model needs. */
export interface Input {
  readonly name: string;
  readonly kind: "number" | "category" | "code" | "date" | "text";
  /** Its position in a row of a matrix. */
  readonly column: number;
  /** The names of its categories. In a matrix, a category is its position here. */
  readonly levels: readonly string[];
  /** The day that a matrix counts its dates from, in days since 1970-01-01 UTC. */
  readonly origin: number;
}

/** Why one output is what it is. The base and the values sum to its margin. */
export interface Explanation {
  /** The class, quantile or label. */
  output: string;
  base: number;
  /** Each input's SHAP value, by its name. */
  values: Record<string, number>;
}

/** Rows of numbers that lie one after another. `NaN` is missing. */
export class Dense {
  /** `offsets` has each row's value of the model's offset or exposure column, if it has one. */
  constructor(values: ArrayLike<number>, columns: number, offsets?: ArrayLike<number>);
  readonly count: number;
  readonly columns: number;
}

/** Compressed sparse rows (CSR). An absent entry is zero or missing, as in training. */
export class Sparse {
  /** Row `r` has the `indices` and `values` from `starts[r]` up to `starts[r + 1]`. */
  constructor(
    starts: ArrayLike<number>,
    indices: ArrayLike<number>,
    values: ArrayLike<number>,
    columns: number,
    offsets?: ArrayLike<number>,
  );
  readonly count: number;
  readonly columns: number;
}

/** A model or a row that was refused. The message names the place and the fix. */
export class BoskageError extends Error {}

/** A trained model. Its memory goes with it, so there is nothing to free. */
export class Model {
  private constructor();

  /**
   * Reads a `.bsk` file, which `boskage convert` also makes of XGBoost's and LightGBM's models.
   * `wasm` is needed only where `boskage.wasm` does not lie beside this module.
   */
  static load(source: Source, options?: { wasm?: Source | WebAssembly.Module }): Promise<Model>;

  readonly inputs: readonly Input[];
  /** How many columns a matrix must have. */
  readonly columns: number;
  /** The offset or exposure column that rows need beside the inputs. */
  readonly offset: string | null;
  /** The class, quantile or label of each output. Two classes have one, for the second. */
  readonly outputs: readonly string[];
  /** The classes; none if it is not a classifier. */
  readonly classes: readonly string[];

  /** Each output's value or probability. */
  predict(rows: Rows): number[][];
  predict(row: Row): number[];

  /** Each output's raw score, before the link. */
  margins(rows: Rows): number[][];
  margins(row: Row): number[];

  /** The predicted class, by the model's threshold if it stores one. */
  classify(rows: Rows): string[];
  classify(row: Row): string;

  /** An interval that covers this share of new rows, such as 0.9. */
  interval(rows: Rows, level: number): [lower: number, upper: number][];
  interval(row: Row, level: number): [lower: number, upper: number];

  /** Exact SHAP values for each output. */
  explain(rows: Rows): Explanation[][];
  explain(row: Row): Explanation[];
}
