/* Adds a running total to a table. nanoarrow reads and writes the batches; the total lives on between them. */
#include "levada.h"
#include "nanoarrow/nanoarrow.h"
#include "nanoarrow/nanoarrow_ipc.h"

static struct ArrowError error;
static struct ArrowSchema schema; /* The output's: the input's columns, and then the total. */
static struct ArrowArrayView view;
static struct ArrowBuffer totals, encoded; /* Used again for each batch. */
static int64_t column = -1, rows, whole_total;
static double float_total;
static int floats;

static void must(ArrowErrorCode code) {
    if (code == ENOMEM) levada_fail("it ran out of memory; raise \"limits.memory_mb\"");
    if (code) levada_fail("nanoarrow: %s", *error.message ? error.message : strerror(code));
}

static void leave_alone(struct ArrowBufferAllocator *allocator, uint8_t *data, int64_t size) {}

static struct ArrowArrayStream open_stream(const uint8_t *data, size_t size) {
    struct ArrowBuffer borrowed = {(uint8_t *)data, size, size, ArrowBufferDeallocator(leave_alone, NULL)};
    /* The host has checked what it sends. */
    struct ArrowIpcArrayStreamReaderOptions options = {-1, 0, NANOARROW_VALIDATION_LEVEL_MINIMAL};
    struct ArrowIpcInputStream input;
    struct ArrowArrayStream stream;
    must(ArrowIpcInputStreamInitBuffer(&input, &borrowed));
    must(ArrowIpcArrayStreamReaderInit(&stream, &input, &options));
    return stream;
}

static void choose_column(const struct ArrowSchema *given) {
    const char *name = levada_text("column"), *new_name = levada_text("total_column");
    for (int64_t i = 0; i < given->n_children; i++) {
        const char *found = given->children[i]->name;
        if (strcmp(found, name) == 0) column = i;
        if (strcmp(found, new_name) == 0) levada_fail("there is a column \"%s\" already; set total_column", found);
    }
    if (column < 0) levada_fail("there is no column \"%s\"", name);
    /* Arrow's letters for the floats, and for the whole numbers that fit in 64 signed bits. */
    const struct ArrowSchema *chosen = given->children[column];
    floats = strchr("fg", *chosen->format) != NULL;
    if (chosen->dictionary || !(floats || strchr("cCsSiIl", *chosen->format)))
        levada_fail("the column \"%s\" must hold whole numbers or floats", name);
}

static void plan(const uint8_t *data, size_t size) {
    struct ArrowArrayStream stream = open_stream(data, size);
    struct ArrowSchema given;
    must(ArrowArrayStreamGetSchema(&stream, &given, &error));
    int64_t width = given.n_children;
    if (width) { /* An empty list has no columns. */
        choose_column(&given);
        must(ArrowSchemaInitFromType(&schema, NANOARROW_TYPE_STRUCT));
        must(ArrowSchemaSetMetadata(&schema, given.metadata));
        must(ArrowSchemaAllocateChildren(&schema, width + 1));
        for (int64_t i = 0; i < width; i++) must(ArrowSchemaDeepCopy(given.children[i], schema.children[i]));
        must(ArrowSchemaInitFromType(schema.children[width], floats ? NANOARROW_TYPE_DOUBLE : NANOARROW_TYPE_INT64));
        must(ArrowSchemaSetName(schema.children[width], levada_text("total_column")));
        must(ArrowArrayViewInitFromSchema(&view, &schema, &error));
        ArrowBufferInit(&totals);
        ArrowBufferInit(&encoded);
    }
    ArrowSchemaRelease(&given);
    ArrowArrayStreamRelease(&stream);
}

static void add_up(const struct ArrowArrayView *amounts) {
    must(ArrowBufferResize(&totals, amounts->length * 8, 0));
    for (int64_t i = 0; i < amounts->length; i++) {
        int empty = ArrowArrayViewIsNull(amounts, i);
        if (floats) {
            ((double *)totals.data)[i] = float_total += empty ? 0 : ArrowArrayViewGetDoubleUnsafe(amounts, i);
        } else {
            if (__builtin_add_overflow(whole_total, empty ? 0 : ArrowArrayViewGetIntUnsafe(amounts, i), &whole_total))
                levada_fail("the total no longer fits in 64 bits at row %lld", rows + i + 1);
            ((int64_t *)totals.data)[i] = whole_total;
        }
    }
    rows += amounts->length;
}

/* Sends the schema and, if there is one, a batch. */
static void send(const struct ArrowArrayView *batch) {
    struct ArrowIpcOutputStream output;
    struct ArrowIpcWriter writer;
    encoded.size_bytes = 0;
    must(ArrowIpcOutputStreamInitBuffer(&output, &encoded));
    must(ArrowIpcWriterInit(&writer, &output));
    must(ArrowIpcWriterWriteSchema(&writer, &schema, &error));
    if (batch) must(ArrowIpcWriterWriteArrayViewWithDictionaries(&writer, batch, &error));
    must(ArrowIpcWriterWriteArrayView(&writer, NULL, &error));
    ArrowIpcWriterReset(&writer);
    levada_send(0, encoded.data, encoded.size_bytes);
}

static void extend(const uint8_t *data, size_t size) {
    struct ArrowArrayStream stream = open_stream(data, size);
    struct ArrowArray batch;
    must(ArrowArrayStreamGetNext(&stream, &batch, &error));
    if (batch.release) {
        for (int64_t i = 0; i < batch.n_children; i++)
            must(ArrowArrayViewSetArray(view.children[i], batch.children[i], &error));
        add_up(view.children[column]);
        const void *buffers[] = {NULL, totals.data};
        struct ArrowArray added = {.length = batch.length, .n_buffers = 2, .buffers = buffers};
        must(ArrowArrayViewSetArray(view.children[batch.n_children], &added, &error));
        view.length = batch.length;
        send(&view);
        ArrowArrayRelease(&batch);
    }
    ArrowArrayStreamRelease(&stream);
}

void on_event(LevadaEvent event, int port, const uint8_t *data, size_t size) {
    if (event == LEVADA_SETTINGS) float_total = whole_total = levada_integer("start");
    if (event == LEVADA_INPUT) plan(data, size);
    if (event == LEVADA_BATCH && schema.release) extend(data, size);
    if (event == LEVADA_END && schema.release && !rows) send(NULL);
    if (event == LEVADA_FINISH) levada_log("added up %lld rows", rows);
}
