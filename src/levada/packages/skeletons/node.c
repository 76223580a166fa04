#include <stdlib.h>
#include <string.h>

#include "levada.h"

// The other events are LEVADA_SETTINGS, LEVADA_INPUT, LEVADA_END and LEVADA_FINISH.
// Static variables last from a step's first event to its last.
void on_event(LevadaEvent event, int port, const uint8_t *data, size_t size) {
  if (event != LEVADA_BATCH) return;

  const char *greeting = levada_text("greeting");
  size_t before = strlen(greeting) + 2;
  char *sentence = malloc(before + size + 1);
  if (!sentence) levada_fail("no memory for a name of %zu bytes", size);

  strcat(strcpy(sentence, greeting), ", ");
  memcpy(sentence + before, data, size);
  sentence[before + size] = '!';
  levada_send(0, sentence, before + size + 1);
  free(sentence);
}
