/* Scores the JSON object on each line of standard input.
 *
 *   cargo build --release -p boskage-c-api
 *   cc examples/score.c -I include ../../target/release/libboskage.a -lm -o score
 *   echo '{"carrier": "UA", "date": "2024-01-31", "distance": 719}' | ./score delay.bsk
 */
#include <stdio.h>
#include <stdlib.h>

#include "boskage.h"

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: score MODEL < ROWS.jsonl\n");
    return 2;
  }
  BoskageModel *model = boskage_model_load(argv[1]);
  if (!model) {
    fprintf(stderr, "%s\n", boskage_last_error());
    return 1;
  }
  size_t outputs = boskage_model_outputs(model);
  float *predictions = malloc(outputs * sizeof *predictions);
  static char row[1 << 20];
  int failed = !predictions;
  while (!failed && fgets(row, sizeof row, stdin)) {
    failed = boskage_predict_json(model, row, predictions) != 0;
    if (failed) fprintf(stderr, "%s\n", boskage_last_error());
    for (size_t at = 0; !failed && at < outputs; at++) {
      printf("%.9g%c", predictions[at], at + 1 < outputs ? ',' : '\n');
    }
  }
  free(predictions);
  boskage_model_free(model);
  return failed;
}
