/* elfutils' unwinder, as eu-stack and perf call it, for `stepwind check --unwinder-cmd`.
 *
 *     cc -O2 adapters/libdw.c -o libdw -ldw -lelf
 *
 * One build serves both architectures. See docs/plugging-in.md. */

#include "protocol.h"

#include <elfutils/libdwfl.h>
#include <stddef.h>

enum { THREAD = 1, SIGNATURE_MASK = -2 /* libdw takes it as this register. */ };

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
} process;

static struct image *new_image(uint64_t start, uint64_t size) {
    struct image *image = allocated(calloc(1, sizeof *image));
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN, .e_machine = target.aarch64 ? EM_AARCH64 : EM_X86_64,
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

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *result, void *argument) {
    (void)dwfl, (void)argument;
    return read_memory(address, result);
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
    if (target.signature_mask)
        dwfl_thread_state_registers(thread, SIGNATURE_MASK, 1, &target.signature_mask);
    /* x86-64's rip is also DWARF register 16, which the CFA of a PLT entry depends on. */
    if (!target.aarch64 && !dwfl_thread_state_registers(thread, 16, 1, &sample.pc)) return false;
    return dwfl_thread_state_registers(thread, 0, register_count(), sample.registers);
}

static bool recover(void *frame, unsigned number, uint64_t *value) {
    return dwfl_frame_reg(frame, number, value) == 0;
}

static int visit(Dwfl_Frame *frame, void *argument) {
    (void)argument;
    Dwarf_Addr address;
    if (sample.depth == MAX_FRAMES || !dwfl_frame_pc(frame, &address, NULL)) return DWARF_CB_ABORT;
    add_frame(address & ~target.signature_mask, frame, recover);
    return DWARF_CB_OK;
}

static const char *unwind(void) {
    return dwfl_getthread_frames(process.dwfl, THREAD, visit, NULL) == 0 ? NULL : dwfl_errmsg(-1);
}

static void detach(void) {
    dwfl_end(process.dwfl);
    elf_end(process.architecture);
    for (struct image *next; process.images; process.images = next) {
        next = process.images->next;
        free(process.images);
    }
}

static const char *attach(const char *cursor) {
    static const Dwfl_Callbacks files = {.find_elf = find_elf, .find_debuginfo = find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = set_registers};

    if (!target.is_linux) return "libdw unwinds Linux programs only";
    detach();
    process.dwfl = allocated(dwfl_begin(&files));
    process.architecture = open_image(new_image(0, 0));
    while (next_object(&cursor)) add_module(&cursor);
    if (dwfl_report_end(process.dwfl, NULL, NULL) != 0 ||
        !dwfl_attach_state(process.dwfl, process.architecture, THREAD, &threads, NULL))
        errx(1, "%s", dwfl_errmsg(-1));
    return NULL;
}
