/* elfutils' unwinder, as eu-stack and perf call it, for `stepwind check --unwinder-cmd`.
 *
 *     cc -O2 adapters/libdw.c -o libdw -ldw -lelf
 *
 * One build serves both architectures. See docs/protocol.md. */

#define _GNU_SOURCE
#include <elfutils/libdwfl.h>
#include <err.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREAD = 1, MAX_FRAMES = 1 << 16, SIGNATURE_MASK = -2 /* libdw takes it as this register. */ };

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

/* ---- Modules. libdw wants ELF files, so each module's tables are wrapped in one. */

static const char *const TABLES[] = {".eh_frame", ".eh_frame_hdr", ".debug_frame"};
enum { TABLE_COUNT = sizeof TABLES / sizeof *TABLES };

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[2 + TABLE_COUNT]; /* null, names, tables */
    char names[64];
    struct image *next;
    size_t size;
    /* The tables' bytes follow. */
};

static struct {
    Dwfl *dwfl;
    struct image *images;
    Elf *architecture;
    bool aarch64;
    uint64_t signature_mask;
} process;

static struct image *new_image(uint64_t start, uint64_t size) {
    struct image *image = allocated(calloc(1, sizeof *image));
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN, .e_machine = process.aarch64 ? EM_AARCH64 : EM_X86_64,
        .e_version = EV_CURRENT, .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phoff = offsetof(struct image, segment), .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1,
        .e_shoff = offsetof(struct image, sections), .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2, .e_shstrndx = 1};
    image->segment = (Elf64_Phdr){.p_type = PT_LOAD, .p_vaddr = start, .p_memsz = size, .p_align = 1};
    image->sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(struct image, names), .sh_size = 1};
    image->next = process.images;
    image->size = sizeof *image;
    return process.images = image;
}

/* Adds a table to the newest image. */
static void add_table(const char *name, uint64_t address, const char *hex, size_t size) {
    struct image *image = process.images;
    image = process.images = allocated(realloc(image, image->size + size + 8));
    Elf64_Shdr *names = &image->sections[1];
    image->sections[image->header.e_shnum++] = (Elf64_Shdr){
        .sh_name = names->sh_size, .sh_type = SHT_PROGBITS, .sh_flags = address ? SHF_ALLOC : 0,
        .sh_addr = address, .sh_offset = image->size, .sh_size = size, .sh_addralign = 1};
    names->sh_size = stpcpy(image->names + names->sh_size, name) + 1 - image->names;
    decode(hex, (char *)image + image->size, size);
    image->size += (size + 7) & ~(size_t)7;
}

static void add_module(const char **cursor) {
    uint64_t start = word(cursor, "start"), end = word(cursor, "end"), bias = word(cursor, "bias");
    new_image(start - bias, end - start);
    bool seen[TABLE_COUNT] = {false};
    for (field(cursor, "sections"); next_object(cursor);) {
        const char *name = field(cursor, "name") + 1;
        uint64_t address = word(cursor, "address");
        const char *hex = field(cursor, "data") + 1;
        *cursor = strchr(hex, '"');
        for (int i = 0; i < TABLE_COUNT; i++)
            if (!seen[i] && starts(name, TABLES[i]) && name[strlen(TABLES[i])] == '"') {
                add_table(TABLES[i], address ? address - bias : 0, hex, (*cursor - hex) / 2);
                seen[i] = true;
            }
    }
    void **user_data;
    Dwfl_Module *module = dwfl_report_module(process.dwfl, "module", start, end);
    if (!module) errx(1, "%s", dwfl_errmsg(-1));
    dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
    *user_data = process.images;
}

static Elf *open_image(struct image *image) { return elf_memory((char *)image, image->size); }

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf) {
    (void)module, (void)name, (void)base, (void)file_name;
    *elf = open_image(*user_data);
    return -1;
}

/* The standard callback would search the disk and ask debuginfod servers. */
static int find_debuginfo(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                          const char *file_name, const char *link, GElf_Word crc, char **found) {
    (void)module, (void)user_data, (void)name, (void)base;
    (void)file_name, (void)link, (void)crc, (void)found;
    return -1;
}

/* ---- Samples. */

static const char *const X86_64_REGISTERS[] = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

static const char *register_name(unsigned number) {
    static char name[16];
    if (!process.aarch64) return X86_64_REGISTERS[number];
    snprintf(name, sizeof name, "x%u", number);
    return number == 31 ? "sp" : name;
}

static unsigned register_count(void) { return process.aarch64 ? 32 : 16; }
static unsigned stack_pointer(void) { return process.aarch64 ? 31 : 7; }

static bool is_callee_saved(unsigned number) {
    return process.aarch64 ? number >= 19 && number <= 29 : number == 3 || number == 6 || number >= 12;
}

static struct {
    uint64_t pc, sp;
    Dwarf_Word registers[32];
    bool wants_registers;
    const char *stack;
    size_t stack_size;
    FILE *frames; /* Kept back, since a `read` may go out in the middle of the walk. */
    unsigned depth;
} sample;

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *result, void *argument) {
    (void)dwfl, (void)argument;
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

static pid_t next_thread(Dwfl *dwfl, void *argument, void **thread) {
    (void)dwfl, (void)argument;
    if (*thread) return 0;
    *thread = &sample;
    return THREAD;
}

static bool set_registers(Dwfl_Thread *thread, void *argument) {
    (void)argument;
    dwfl_thread_state_register_pc(thread, sample.pc);
    /* The bits that a signature takes. A libdw that cannot strip them refuses, which is no error. */
    if (process.signature_mask)
        dwfl_thread_state_registers(thread, SIGNATURE_MASK, 1, &process.signature_mask);
    /* x86-64's rip is also DWARF register 16, which the CFA of a PLT entry depends on. */
    if (!process.aarch64 && !dwfl_thread_state_registers(thread, 16, 1, &sample.pc)) return false;
    return dwfl_thread_state_registers(thread, 0, register_count(), sample.registers);
}

static int add_frame(Dwfl_Frame *frame, void *argument) {
    (void)argument;
    Dwarf_Word value;
    if (sample.depth == MAX_FRAMES || !dwfl_frame_pc(frame, &value, NULL)) return DWARF_CB_ABORT;
    fprintf(sample.frames, "%s{\"address\":\"0x%" PRIx64 "\"", sample.depth++ ? "," : "",
            value & ~process.signature_mask);
    if (dwfl_frame_reg(frame, stack_pointer(), &value) == 0)
        fprintf(sample.frames, ",\"sp\":\"0x%" PRIx64 "\"", value);
    fputs(",\"registers\":{", sample.frames);
    for (unsigned number = 0, count = 0; sample.wants_registers && number < register_count(); number++)
        if (is_callee_saved(number) && dwfl_frame_reg(frame, number, &value) == 0)
            fprintf(sample.frames, "%s\"%s\":\"0x%" PRIx64 "\"", count++ ? "," : "",
                    register_name(number), value);
    fputs("}}", sample.frames);
    return DWARF_CB_OK;
}

static void unwind(const char *cursor) {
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
    int result = dwfl_getthread_frames(process.dwfl, THREAD, add_frame, NULL);
    fclose(sample.frames);
    printf("{\"type\":\"stack\",\"id\":%" PRIu64 ",\"frames\":[%s]", id, frames);
    if (result != 0)
        printf(",\"error\":\"%s\"", sample.depth == MAX_FRAMES ? "too many frames" : dwfl_errmsg(-1));
    puts("}");
    free(frames);
}

static void detach(void) {
    dwfl_end(process.dwfl);
    elf_end(process.architecture);
    for (struct image *next; process.images; process.images = next) {
        next = process.images->next;
        free(process.images);
    }
}

static void attach(const char *cursor) {
    static const Dwfl_Callbacks files = {.find_elf = find_elf, .find_debuginfo = find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = set_registers};

    process.aarch64 = starts(field(&cursor, "arch"), "\"aarch64\"");
    if (!starts(field(&cursor, "os"), "\"linux\"")) {
        puts("{\"type\":\"refuse\",\"reason\":\"libdw unwinds Linux programs only\"}");
        return;
    }
    process.signature_mask = word(&cursor, "signature_mask");
    detach();
    process.dwfl = allocated(dwfl_begin(&files));
    process.architecture = open_image(new_image(0, 0));
    for (field(&cursor, "modules"); next_object(&cursor);) add_module(&cursor);
    if (dwfl_report_end(process.dwfl, NULL, NULL) != 0 ||
        !dwfl_attach_state(process.dwfl, process.architecture, THREAD, &threads, NULL))
        errx(1, "%s", dwfl_errmsg(-1));
    puts("{\"type\":\"ready\"}");
}

int main(void) {
    puts("{\"type\":\"hello\",\"version\":1,\"view\":\"physical\"}");
    for (;;) {
        char *line = receive();
        const char *type = line;
        if (starts(field(&type, "type"), "\"attach\"")) attach(line);
        if (starts(type, "\"sample\"")) unwind(line);
        free(line);
    }
}
