/* Scores each folder of real_tables.py by every call, on several threads at once, and compares the
 * bits with the command's. Then it misuses the calls. It is run under valgrind. */
#define _DEFAULT_SOURCE
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boskage.h"

enum { THREADS = 2 };
static const double LEVEL = 0.8;
static const char *folder;

#define CHECK(holds)                                                                      \
  do {                                                                                    \
    if (!(holds)) {                                                                       \
      fprintf(stderr, "%s: line %d: %s (%s)\n", folder, __LINE__, #holds, boskage_last_error()); \
      exit(1);                                                                            \
    }                                                                                     \
  } while (0)
#define REFUSED(call, words) CHECK((call) == -1 && strstr(boskage_last_error(), words))

/* The file's bytes and then a zero, or NULL if the folder lacks it. */
static void *read_file(const char *name, size_t *length) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "rb");
  if (!file) return NULL;
  fseek(file, 0, SEEK_END);
  *length = (size_t)ftell(file);
  rewind(file);
  char *bytes = calloc(*length + 1, 1);
  CHECK(bytes && fread(bytes, 1, *length, file) == *length);
  fclose(file);
  return bytes;
}

/* The same rows in each form that the folder has. */
typedef struct {
  const BoskageModel *model;
  size_t count, columns;
  char *json, *lines, *table;
  BoskageCell *cells;
  double *dense;
  float *narrow;
  BoskageSparse sparse;
} Case;

static void read_named(Case *it) {
  size_t length;
  it->json = read_file("rows.json", &length);
  it->lines = read_file("rows.jsonl", &length);
  char *rest = it->table = read_file("rows.tsv", &length);
  it->columns = 1;
  for (char *at = rest; *at != '\n'; at++) it->columns += *at == '\t';
  for (char *at = strchr(rest, '\n') + 1; *at; at++) it->count += *at == '\n';
  it->cells = calloc(it->count * it->columns, sizeof *it->cells);
  for (size_t at = 0; at < it->columns; at++) it->cells[at].name = strsep(&rest, "\t\n");
  for (size_t at = 0; at < it->count * it->columns; at++) {
    const char *name = it->cells[at % it->columns].name, *text = strsep(&rest, "\t\n");
    it->cells[at] = (BoskageCell){name, *text ? text : NULL, NAN};
  }
}

static void make_sparse(Case *it) {
  size_t values = it->count * it->columns, entries = 0;
  size_t *starts = calloc(it->count + 1, sizeof *starts);
  uint32_t *indices = malloc(values * sizeof *indices);
  float *stored = malloc(values * sizeof *stored);
  it->narrow = malloc(values * sizeof *it->narrow);
  for (size_t at = 0; at < values; at++) {
    it->narrow[at] = (float)it->dense[at];
    if (it->narrow[at] != 0) {
      indices[entries] = (uint32_t)(at % it->columns);
      stored[entries++] = it->narrow[at];
    }
    starts[at / it->columns + 1] = entries;
  }
  it->sparse = (BoskageSparse){it->count, it->columns, entries, starts, indices, stored};
}

static void same_bits(double *found, const float *expected, size_t length) {
  for (size_t at = 0; at < length; at++) {
    float narrow = (float)found[at];
    CHECK(memcmp(&narrow, &expected[at], sizeof narrow) == 0);
    found[at] = NAN;
  }
}

static void check_quantity(const Case *it, BoskageQuantity quantity, const char *name) {
  size_t bytes;
  float *expected = read_file(name, &bytes);
  if (!expected) return;
  const BoskageModel *model = it->model;
  size_t length = it->count * boskage_score_width(model, quantity);
  CHECK(length > 0 && bytes == length * sizeof *expected);
  BoskageRequest request = {.quantity = quantity, .level = LEVEL};
  double *out = malloc(length * sizeof *out);
  if (it->dense) {
    CHECK(!boskage_score_dense(model, &request, it->dense, it->count, it->columns, out, length));
    same_bits(out, expected, length);
    CHECK(!boskage_score_sparse(model, &request, &it->sparse, out, length));
  } else {
    CHECK(!boskage_score_json(model, &request, it->json, out, length));
    same_bits(out, expected, length);
    CHECK(!boskage_score_cells(model, &request, it->cells, it->count, it->columns, out, length));
  }
  same_bits(out, expected, length);
  free(out);
  free(expected);
}

static void *check_predictions(void *argument) {
  const Case *it = argument;
  size_t bytes, outputs = boskage_model_outputs(it->model);
  float *expected = read_file("predictions.f32", &bytes), *out = malloc(bytes);
  CHECK(expected && bytes == it->count * outputs * sizeof *out);
  char *lines = it->dense ? NULL : strdup(it->lines), *rest = lines;
  for (size_t row = 0; row < it->count; row++) {
    float *own = out + row * outputs;
    if (it->dense) {
      CHECK(!boskage_predict_dense(it->model, it->narrow + row * it->columns, 1, it->columns, own));
    } else {
      CHECK(!boskage_predict_json(it->model, strsep(&rest, "\n"), own));
    }
  }
  CHECK(!memcmp(out, expected, bytes));
  if (it->dense) {
    CHECK(!boskage_predict_dense(it->model, it->narrow, it->count, it->columns, memset(out, 0, bytes)));
    CHECK(!memcmp(out, expected, bytes));
    CHECK(!boskage_predict_sparse(it->model, &it->sparse, memset(out, 0, bytes)));
    CHECK(!memcmp(out, expected, bytes));
  }
  REFUSED(boskage_predict_json(it->model, "{}", out), "lacks the column");
  free(lines);
  free(out);
  free(expected);
  return NULL;
}

static void check_misuse(const BoskageModel *model, char *file, size_t length) {
  size_t columns = boskage_model_columns(model), inputs = boskage_model_inputs(model);
  float *row = calloc(columns, sizeof *row), narrow = 7;
  double wide = 7;
  BoskageInput input;
  for (size_t at = 0; at < inputs; at++) {
    CHECK(!boskage_model_input(model, at, &input) && *input.name && input.column == at);
    CHECK(!input.levels || boskage_model_level(model, at, input.levels - 1));
    CHECK(!boskage_model_level(model, at, input.levels));
  }
  REFUSED(boskage_model_input(model, inputs, &input), "no input");
  REFUSED(boskage_predict_dense(NULL, row, 1, columns, &narrow), "`model` is null");
  REFUSED(boskage_predict_dense(model, NULL, 1, columns, &narrow), "`rows` is null");
  REFUSED(boskage_predict_dense(model, row, 1, columns + 1, &narrow), "expects");
  REFUSED(boskage_predict_dense(model, row, SIZE_MAX, columns, &narrow), "too many");
  REFUSED(boskage_predict_json(model, "{\"a\": ", &narrow), "JSON");
  REFUSED(boskage_predict_sparse(model, NULL, &narrow), "`rows` is null");
  REFUSED(boskage_score_json(model, NULL, "[]", &wide, 1), "`out_length` is 1");
  CHECK(narrow == 7 && wide == 7);

  CHECK(!boskage_model_from_bytes(file, length / 2) && strstr(boskage_last_error(), "damaged"));
  file[length / 2] ^= 1;
  CHECK(!boskage_model_from_bytes(file, length) && strstr(boskage_last_error(), "damaged"));
  CHECK(!boskage_model_load(folder) && !boskage_model_load(NULL));
  boskage_model_free(NULL);
  free(row);
}

static void check_folder(const char *name) {
  folder = name;
  size_t length, bytes;
  char *file = read_file("model.bsk", &length);
  BoskageModel *model = boskage_model_from_bytes(file, length);
  CHECK(model);
  Case it = {.model = model, .dense = read_file("rows.f64", &bytes)};
  if (it.dense) {
    it.columns = boskage_model_columns(model);
    it.count = bytes / sizeof *it.dense / it.columns;
    make_sparse(&it);
  } else {
    read_named(&it);
  }

  pthread_t threads[THREADS];
  for (int at = 0; at < THREADS; at++) CHECK(!pthread_create(&threads[at], NULL, check_predictions, &it));
  for (int at = 0; at < THREADS; at++) CHECK(!pthread_join(threads[at], NULL));
  check_quantity(&it, BOSKAGE_PREDICTIONS, "predictions.f32");
  check_quantity(&it, BOSKAGE_MARGINS, "margins.f32");
  check_quantity(&it, BOSKAGE_CLASS, "classes.f32");
  check_quantity(&it, BOSKAGE_INTERVAL, "intervals.f32");
  check_quantity(&it, BOSKAGE_SHAP, "shap.f32");
  check_misuse(model, file, length);
  printf("C     %s: %zu rows, the same bits\n", folder, it.count);

  boskage_model_free(model);
  const void *owned[] = {file,     it.json,   it.lines,         it.table,          it.cells,
                         it.dense, it.narrow, it.sparse.starts, it.sparse.indices, it.sparse.values};
  for (size_t at = 0; at < sizeof owned / sizeof *owned; at++) free((void *)owned[at]);
}

int main(int argc, char **argv) {
  for (int at = 1; at < argc; at++) check_folder(argv[at]);
  return argc < 2;
}
