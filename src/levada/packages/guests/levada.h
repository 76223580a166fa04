/* Levada's module interface, for a node in C. Include this in one file, and define on_event there. */
#ifndef LEVADA_H
#define LEVADA_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    LEVADA_SETTINGS, /* First, and after each change. Read them with levada_text and levada_integer. */
    LEVADA_INPUT,    /* An input is wired. If it is Arrow, the data is a stream of its schema alone. */
    LEVADA_BATCH,    /* Data on an input. If it is Arrow, a whole stream: the schema and one batch. */
    LEVADA_END,      /* An input has no more. */
    LEVADA_FINISH,   /* All inputs have ended. */
} LevadaEvent;

/* Yours to write. The data is good until it returns. Static variables last for the whole step. */
void on_event(LevadaEvent event, int port, const uint8_t *data, size_t size);

#define LEVADA_IMPORT(name) __attribute__((import_module("levada"), import_name(name)))
#define LEVADA_EXPORT(name) __attribute__((export_name(name)))
#define LEVADA_PRINTF __attribute__((format(printf, 1, 2)))

/* Sends on an output, in its data format. The data is yours again afterwards. */
LEVADA_IMPORT("send") void levada_send(int port, const void *data, size_t size);
LEVADA_IMPORT("log") void levada_host_log(const char *text, size_t size);
LEVADA_IMPORT("fail") _Noreturn void levada_host_fail(const char *text, size_t size);
LEVADA_IMPORT("change_settings") void levada_host_change_settings(const char *json, size_t size);

static inline void *levada_allocate(size_t size) {
    static const char full[] = "it ran out of memory; raise \"limits.memory_mb\"";
    void *room = malloc(size);
    if (!room) levada_host_fail(full, sizeof full - 1);
    return room;
}

static inline char *levada_format(const char *format, va_list values) {
    va_list again;
    va_copy(again, values);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = levada_allocate(size);
    vsnprintf(text, size, format, values);
    return text;
}

/* Writes a line in the step's log. */
LEVADA_PRINTF static inline void levada_log(const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *text = levada_format(format, values);
    va_end(values);
    levada_host_log(text, strlen(text));
    free(text);
}

/* Fails the step with a message. */
LEVADA_PRINTF _Noreturn static inline void levada_fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *text = levada_format(format, values);
    va_end(values);
    levada_host_fail(text, strlen(text));
}

/* Takes a JSON object, whose keys replace those of the settings. */
static inline void levada_change_settings(const char *json) { levada_host_change_settings(json, strlen(json)); }

/* ---- JSON, which must be well formed, as the host's is ---- */

/* Points at a value's first character. NULL is a value that is not there. */
typedef const char *LevadaJson;

/* Where the next key or value starts, or else the bracket that closes this level. */
static inline LevadaJson levada_next(const char *at) { return at + strspn(at, " \t\r\n,:"); }

static inline LevadaJson levada_after(LevadaJson at) {
    int depth = 0;
    do {
        if (*at == '"') {
            for (at++; *at != '"'; at++) at += *at == '\\';
            at++;
        } else if (*at == '[' || *at == '{') {
            depth++, at++;
        } else if (*at == ']' || *at == '}') {
            depth--, at++;
        } else {
            at += strcspn(at, " \t\r\n,]}");
        }
        at = levada_next(at);
    } while (depth);
    return at;
}

static inline char *levada_put_utf8(char *to, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more--) *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return to;
}

static inline uint32_t levada_hex(const char *at) {
    return (uint32_t)strtoul((char[]){at[0], at[1], at[2], at[3], 0}, NULL, 16);
}

/* A string's text as UTF-8, which you free. */
static inline char *levada_as_text(LevadaJson json) {
    static const char letters[] = "bfnrt\"\\/", meanings[] = "\b\f\n\r\t\"\\/";
    if (!json || *json != '"') levada_fail("it read text where there is none");
    char *text = levada_allocate((size_t)(levada_after(json) - json)), *to = text;
    for (const char *at = json + 1; *at != '"'; at++) {
        if (*at != '\\') {
            *to++ = *at;
        } else if (*++at != 'u') {
            *to++ = meanings[strchr(letters, *at) - letters];
        } else {
            uint32_t code = levada_hex(at + 1);
            at += 4;
            if (code >> 10 == 0xD800 >> 10 && at[1] == '\\' && at[2] == 'u') {
                code = 0x10000 + ((code & 0x3FF) << 10) + (levada_hex(at + 3) & 0x3FF);
                at += 6;
            }
            if (!code) levada_fail("it read text with a NUL character, which a C string cannot hold");
            to = levada_put_utf8(to, code);
        }
    }
    *to = 0;
    return text;
}

static inline int64_t levada_as_integer(LevadaJson json) {
    if (!json || (*json != '-' && (*json < '0' || *json > '9'))) levada_fail("it read a number where there is none");
    int64_t number = 0, sign = *json == '-' ? -1 : 1;
    for (json += sign < 0; *json >= '0' && *json <= '9'; json++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, sign * (*json - '0'), &number))
            levada_fail("it read a number that does not fit in 64 bits");
    }
    return number;
}

static inline int levada_is(LevadaJson json, const char *wanted) {
    char *text = levada_as_text(json);
    int same = strcmp(text, wanted) == 0;
    free(text);
    return same;
}

static inline LevadaJson levada_member(LevadaJson object, const char *key) {
    if (!object || *object != '{') return NULL;
    for (LevadaJson at = levada_next(object + 1); *at != '}'; at = levada_after(levada_after(at))) {
        if (levada_is(at, key)) return levada_after(at);
    }
    return NULL;
}

static inline LevadaJson levada_item(LevadaJson list, int position) {
    if (!list || *list != '[') return NULL;
    for (LevadaJson at = levada_next(list + 1); *at != ']'; at = levada_after(at)) {
        if (position-- == 0) return at;
    }
    return NULL;
}

static inline int levada_count(LevadaJson list) {
    int count = 0;
    for (LevadaJson at = levada_item(list, 0); at && *at != ']'; at = levada_after(at)) count++;
    return count;
}

/* ---- The step: its node, ports and settings ---- */

typedef struct LevadaText {
    LevadaJson json;
    char *text;
    struct LevadaText *next;
} LevadaText;

static struct {
    char *step, *node, *settings;
    LevadaText *texts; /* Those that levada_text has given out. */
    void *buffer;
    size_t capacity;
} levada_state;

/* The node's id in the manifest; empty if it defines just one. */
static inline const char *levada_node(void) { return levada_state.node; }

static inline int levada_port(const char *side, const char *name) {
    LevadaJson at = levada_item(levada_member(levada_state.step, side), 0);
    for (int position = 0; at && *at != ']'; at = levada_after(at), position++) {
        if (levada_is(at, name)) return position;
    }
    return -1;
}

/* A port's position, or -1 if the step has none of that name. */
static inline int levada_input(const char *name) { return levada_port("inputs", name); }
static inline int levada_output(const char *name) { return levada_port("outputs", name); }
static inline int levada_input_count(void) { return levada_count(levada_member(levada_state.step, "inputs")); }
static inline int levada_output_count(void) { return levada_count(levada_member(levada_state.step, "outputs")); }

/* All the settings. This, and what levada_text gives, is good until the next LEVADA_SETTINGS. */
static inline LevadaJson levada_settings(void) { return levada_state.settings; }

static inline LevadaJson levada_setting(const char *key) {
    LevadaJson json = levada_member(levada_settings(), key);
    if (!json) levada_fail("it read the setting \"%s\", which the manifest does not have", key);
    return json;
}

static inline int64_t levada_integer(const char *key) { return levada_as_integer(levada_setting(key)); }

static inline const char *levada_text(const char *key) {
    LevadaJson json = levada_setting(key);
    LevadaText *known = levada_state.texts;
    while (known && known->json != json) known = known->next;
    if (!known) {
        known = levada_allocate(sizeof *known);
        *known = (LevadaText){json, levada_as_text(json), levada_state.texts};
        levada_state.texts = known;
    }
    return known->text;
}

/* ---- What the host calls ---- */

static inline char *levada_keep(const uint8_t *data, size_t size) {
    char *text = memcpy(levada_allocate(size + 1), data, size);
    text[size] = 0;
    return text;
}

LEVADA_EXPORT("levada_buffer") void *levada_buffer(size_t size) {
    if (size > levada_state.capacity) {
        free(levada_state.buffer);
        levada_state.buffer = malloc(size);
        levada_state.capacity = levada_state.buffer ? size : 0;
    }
    return levada_state.buffer;
}

LEVADA_EXPORT("levada_start") void levada_start(const uint8_t *data, size_t size) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* So that what was printed before a trap is in the log. */
    levada_state.step = levada_keep(data, size);
    levada_state.node = levada_as_text(levada_member(levada_state.step, "node"));
}

LEVADA_EXPORT("levada_event") void levada_event(int event, int port, const uint8_t *data, size_t size) {
    if (event == LEVADA_SETTINGS) {
        for (LevadaText *old; (old = levada_state.texts); free(old->text), free(old)) levada_state.texts = old->next;
        free(levada_state.settings);
        levada_state.settings = levada_keep(data, size);
    }
    on_event((LevadaEvent)event, port, data, size);
    fflush(stdout);
}

#endif
