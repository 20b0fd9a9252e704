/* The unwinder's side of docs/protocol.md, for adapters in C. An adapter defines the two functions
 * below, and this file has its `main`. */

#define _GNU_SOURCE
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Takes the process's modules, with the cursor at their list. Returns NULL, or a reason to refuse. */
static const char *attach(const char *cursor);
/* Calls `add_frame` for each frame of the sample. Returns NULL, or why the walk ended early. */
static const char *unwind(void);

enum { MAX_FRAMES = 1 << 16 };

static struct {
    bool aarch64, is_linux;
    uint64_t signature_mask;
} target;

static struct {
    uint64_t pc, sp, registers[32]; /* In DWARF's order. */
    bool wants_registers;
    const char *stack;
    size_t stack_size;
    FILE *frames; /* Kept back, since a `read` may go out in the middle of the walk. */
    unsigned depth;
} sample;

/* ---- Lines. Stepwind writes no spaces and keeps its fields in order, so a cursor that moves from
 * key to key is parser enough. */

static void *allocated(void *memory) {
    if (!memory) err(1, "out of memory");
    return memory;
}

static char *receive(void) {
    char *line = NULL;
    size_t capacity = 0;
    if (fflush(stdout) != 0 || getline(&line, &capacity, stdin) < 0) exit(0);
    return line;
}

static bool starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Moves the cursor to the value of the next field called `key`. */
static const char *field(const char **cursor, const char *key) {
    char pattern[32];
    int length = snprintf(pattern, sizeof pattern, "\"%s\":", key);
    const char *found = strstr(*cursor, pattern);
    if (!found) errx(1, "no field `%s`", key);
    return *cursor = found + length;
}

static uint64_t word(const char **cursor, const char *key) {
    return strtoull(field(cursor, key) + 1, NULL, 16);
}

/* Moves the cursor, from the end of one object of an array or from its `[`, into the next. */
static bool next_object(const char **cursor) {
    *cursor = strpbrk(*cursor, "{]") + 1;
    return (*cursor)[-1] == '{';
}

static void decode(const char *hex, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

/* ---- Samples. */

static const char *register_name(unsigned number) {
    static const char *const X86_64[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                         "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    static char name[16];
    if (!target.aarch64) return X86_64[number];
    snprintf(name, sizeof name, "x%u", number);
    return number == 31 ? "sp" : name;
}

static unsigned register_count(void) { return target.aarch64 ? 32 : 16; }
static unsigned stack_pointer(void) { return target.aarch64 ? 31 : 7; }

static bool is_callee_saved(unsigned number) {
    return target.aarch64 ? number >= 19 && number <= 29 : number == 3 || number == 6 || number >= 12;
}

/* From the copy of the stack, or else from Stepwind. */
static bool read_memory(uint64_t address, uint64_t *result) {
    uint64_t offset = address - sample.sp;
    if (offset < sample.stack_size && sample.stack_size - offset >= sizeof *result) {
        decode(sample.stack + 2 * offset, result, sizeof *result);
        return true;
    }
    printf("{\"type\":\"read\",\"address\":\"0x%" PRIx64 "\",\"size\":8}\n", address);
    char *line = receive();
    const char *data = line;
    bool readable = *field(&data, "data") == '"';
    if (readable) decode(data + 1, result, sizeof *result);
    free(line);
    return readable;
}

/* `recover` gives one of the frame's registers, if the unwinder knows it. */
static void add_frame(uint64_t address, void *frame, bool recover(void *, unsigned, uint64_t *)) {
    uint64_t value;
    fprintf(sample.frames, "%s{\"address\":\"0x%" PRIx64 "\"", sample.depth++ ? "," : "", address);
    if (recover(frame, stack_pointer(), &value)) fprintf(sample.frames, ",\"sp\":\"0x%" PRIx64 "\"", value);
    fputs(",\"registers\":{", sample.frames);
    for (unsigned number = 0, count = 0; sample.wants_registers && number < register_count(); number++)
        if (is_callee_saved(number) && recover(frame, number, &value))
            fprintf(sample.frames, "%s\"%s\":\"0x%" PRIx64 "\"", count++ ? "," : "",
                    register_name(number), value);
    fputs("}}", sample.frames);
}

/* ---- The conversation. */

static void answer_sample(const char *cursor) {
    uint64_t id = strtoull(field(&cursor, "id"), NULL, 10);
    sample.pc = word(&cursor, "pc");
    sample.sp = word(&cursor, "sp");
    sample.wants_registers = starts(field(&cursor, "wants_registers"), "true");
    for (unsigned number = 0; number < register_count(); number++)
        sample.registers[number] = word(&cursor, register_name(number));
    sample.stack = field(&cursor, "stack") + 1;
    sample.stack_size = strcspn(sample.stack, "\"") / 2;

    char *frames;
    size_t length;
    sample.frames = allocated(open_memstream(&frames, &length));
    sample.depth = 0;
    const char *error = unwind();
    fclose(sample.frames);
    printf("{\"type\":\"stack\",\"id\":%" PRIu64 ",\"frames\":[%s]", id, frames);
    if (sample.depth == MAX_FRAMES) error = "too many frames";
    if (error) printf(",\"error\":\"%s\"", error);
    puts("}");
    free(frames);
}

static void answer_attach(const char *cursor) {
    target.aarch64 = starts(field(&cursor, "arch"), "\"aarch64\"");
    target.is_linux = starts(field(&cursor, "os"), "\"linux\"");
    target.signature_mask = word(&cursor, "signature_mask");
    const char *refusal = attach(field(&cursor, "modules"));
    if (refusal) printf("{\"type\":\"refuse\",\"reason\":\"%s\"}\n", refusal);
    else puts("{\"type\":\"ready\"}");
}

int main(void) {
    puts("{\"type\":\"hello\",\"version\":1,\"view\":\"physical\"}");
    for (;;) {
        char *line = receive();
        const char *type = line;
        if (starts(field(&type, "type"), "\"attach\"")) answer_attach(line);
        if (starts(type, "\"sample\"")) answer_sample(line);
        free(line);
    }
}
