/* one_row MODEL ROWS.f32 COLUMNS: times one row at a time through both C libraries, in turns. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "boskage.h"

/* XGBoost's wheel has the library, but not its header. */
const char *XGBGetLastError(void);
int XGBoosterCreate(const void *matrices, uint64_t count, void **booster);
int XGBoosterLoadModel(void *booster, const char *path);
int XGBoosterSetParam(void *booster, const char *name, const char *value);
int XGProxyDMatrixCreate(void **proxy);
int XGBoosterPredictFromDense(void *booster, const char *array, const char *config, void *proxy,
                              const uint64_t **shape, uint64_t *dimensions, const float **result);

enum { ROWS = 2000, TURNS = 15, ARRAY_TEXT = 128 };
static const char CONFIG[] =
    "{\"type\":0,\"training\":false,\"iteration_begin\":0,\"iteration_end\":0,"
    "\"strict_shape\":false,\"missing\":NaN}";

static void check(int holds) {
  if (holds) return;
  fprintf(stderr, "failed: %s%s\n", boskage_last_error(), XGBGetLastError());
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
  check(argc == 4);
  size_t columns = strtoul(argv[3], NULL, 10);
  float *rows = malloc(ROWS * columns * sizeof *rows);
  FILE *file = fopen(argv[2], "rb");
  check(rows && file && fread(rows, columns * sizeof *rows, ROWS, file) == ROWS);

  BoskageModel *model = boskage_model_load(argv[1]);
  check(model && boskage_model_outputs(model) == 1);
  /* XGBoost gets its quickest way: in place, one thread, one proxy, and its JSON written already. */
  void *booster, *proxy;
  check(!XGBoosterCreate(NULL, 0, &booster) && !XGBoosterLoadModel(booster, argv[1]));
  check(!XGBoosterSetParam(booster, "nthread", "1") && !XGProxyDMatrixCreate(&proxy));
  static char arrays[ROWS][ARRAY_TEXT];
  for (size_t row = 0; row < ROWS; row++) {
    snprintf(arrays[row], ARRAY_TEXT,
             "{\"data\":[%zu,true],\"shape\":[1,%zu],\"typestr\":\"<f4\",\"version\":3}",
             (size_t)(rows + row * columns), columns);
  }

  static float ours[ROWS], theirs[ROWS];
  double our_best = INFINITY, their_best = INFINITY;
  for (int turn = 0; turn < TURNS; turn++) {
    double start = microseconds();
    for (size_t row = 0; row < ROWS; row++) {
      check(!boskage_predict_dense(model, rows + row * columns, 1, columns, &ours[row]));
    }
    double middle = microseconds();
    for (size_t row = 0; row < ROWS; row++) {
      const uint64_t *shape;
      uint64_t dimensions;
      const float *result;
      check(!XGBoosterPredictFromDense(booster, arrays[row], CONFIG, proxy, &shape, &dimensions, &result));
      theirs[row] = *result;
    }
    their_best = fmin(their_best, microseconds() - middle);
    our_best = fmin(our_best, middle - start);
  }
  for (size_t row = 0; row < ROWS; row++) check(fabsf(ours[row] - theirs[row]) < 1e-5f);
  printf("%f %f\n", our_best / ROWS, their_best / ROWS);
  return 0;
}
